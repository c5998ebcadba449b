# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034,SC2154
#
# Bochs, which emulates Intel's VMX and EPT where QEMU has only AMD's SVM. It
# provides the functions that qemu.sh describes.

MAX_CPUS=8
MAX_MEMORY_MIB=2048
# The host's clock counts instructions. This many make one of its seconds.
INSTRUCTIONS_PER_SECOND=50000000
TAINT_CPU_OUT_OF_SPEC=$((1 << 2))

# All its CPUs take turns on one thread, so they need no spare one.
needs_spare_cpu=''
input_tty=/dev/ttyS0
expected_taint=$TAINT_CPU_OUT_OF_SPEC # for clearcpuid=

refuse() {
	misuse "--cpu $cpu_name runs under Bochs, which $1" "$2"
}

check_emulator_options() {
	: "${cpus:=1}"
	if [[ -n $numa ]]; then
		refuse "has no NUMA" "leave --numa out"
	elif [[ -n $host_usr ]]; then
		refuse "cannot share /usr" "copy static programs in with --add"
	elif [[ -n $icount ]]; then
		refuse "counts instructions at a rate of its own" "leave --icount out"
	elif [[ -n $gdb ]]; then
		refuse "Debian builds without a gdb stub" "leave --cpu out, to debug on QEMU's AMD"
	fi
	((cpus <= MAX_CPUS)) || refuse "takes at most $MAX_CPUS CPUs" "lower --cpus"
	((memory_mib <= MAX_MEMORY_MIB)) ||
		refuse "takes at most ${MAX_MEMORY_MIB}M of memory" "lower --memory"
}

find_emulator() {
	bochs=$("$top/lab/bochs") || quit 3 "no Bochs to boot it with"
}

print_cmdline() {
	local words=(
		# Bochs's serial ports take as long as real ones. It prints what is
		# written to port 0xe9 at once, and Linux takes that for a UART.
		'earlycon=uart8250,io,0xe9' keep_bootcon console=null
		# Its CPUID describes the topology and the XSAVE area in ways that
		# Linux refuses, and names the frequency of the real processor.
		clearcpuid=ht noxsave "tsc_early_khz=$((INSTRUCTIONS_PER_SECOND / 1000))"
		no_timer_check tsc=reliable lab.emulator=bochs
	)

	echo "${words[*]} $(common_cmdline)$append"
}

# Bochs cannot load a kernel by itself.
make_cd() {
	local cd=$stage/cd

	[[ -f $kernel/Image ]] || quit 3 "Bochs boots from a CD image, which needs the kernel"
	mkdir "$cd"
	cp "$bochs"/usr/lib/{ISOLINUX/isolinux.bin,syslinux/modules/bios/ldlinux.c32} "$cd"
	cp "$kernel/Image" "$cd/linux"
	mv "$stage/initramfs" "$cd/initrd"
	cat >"$cd/isolinux.cfg" <<-END
		default lab
		label lab
		linux linux
		initrd initrd
		append $(print_cmdline)
	END
	"$bochs/xorriso" -no_rc -as mkisofs -quiet -o "$cd.iso" -b isolinux.bin -no-emul-boot \
		-boot-load-size 4 -boot-info-table "$cd" 2>"$stage/xorriso" ||
		quit 3 "cannot make a CD image: $(<"$stage/xorriso")"
}

# Debian's Bochs has no way to run without a display. The terminal display draws
# on a terminal of its own, which nobody reads, so it must not keep drawing.
write_configuration() {
	cat >"$stage/bochsrc" <<-END
		romimage: file=\$BXSHARE/BIOS-bochs-latest, options=fastboot
		vgaromimage: file=\$BXSHARE/VGABIOS-lgpl-latest
		memory: guest=$memory_mib, host=$memory_mib
		cpu: model=$model, count=$cpus, ips=$INSTRUCTIONS_PER_SECOND, reset_on_triple_fault=0
		clock: sync=none
		ata0-master: type=cdrom, path=cd.iso, status=inserted
		boot: cdrom
		port_e9_hack: enabled=1
		com1: enabled=1, mode=term, dev=to
		display_library: term, options=hideIPS
		sound: driver=dummy
		speaker: enabled=0
		log: /dev/null
		panic: action=fatal
	END
}

set_launch() {
	make_cd
	write_configuration
	launch=(env -C "$stage" TERM=vt100 "$bochs/bochs-bin" -q -f bochsrc)
}
