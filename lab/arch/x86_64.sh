# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
karch=x86_64
debian_arch=amd64
triplet=x86_64-linux-gnu
image=arch/x86/boot/bzImage
compiler_packages=(gcc-x86-64-linux-gnu libc6-dev-amd64-cross)
qemu='qemu-system-x86_64'
qemu_package='qemu-system-x86'
machine=q35
cpu=max # AMD SVM with NPT
# The timer checks fail when the build machine is busy.
cmdline='console=ttyS0 no_timer_check tsc=reliable'
# So does the calibration of the TSC. The emulated TSC is the build machine's, so
# give Linux its rate, which is half of the build machine's BogoMIPS.
wall_clock_cmdline() {
	if [[ $(uname -m) == x86_64 ]]; then
		awk '$1 == "bogomips" { printf "tsc_early_khz=%d", $3 * 500; exit }' /proc/cpuinfo
	fi
}
has_numa=1
has_host_usr=1
# Whenever any CPU restores its x87 state, QEMU 10 rewrites the first CPU's
# hflags2 without a lock (cpu_clear_ignne()). That word also says whether nested
# paging is on, so a guest on CPU 0 can be let loose on the host's memory.
needs_spare_cpu=1
# SeaBIOS and the APIC timer's calibration wait in loops, which on the
# instruction clock take a quarter of a minute.
qemu_args=(-bios qboot.rom)
icount_cmdline=noapictimer
