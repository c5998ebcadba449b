# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
karch=powerpc
debian_arch=ppc64el
triplet=powerpc64le-linux-gnu
image=vmlinux
compiler_packages=(gcc-powerpc64le-linux-gnu libc6-dev-ppc64el-cross)
qemu='qemu-system-ppc64'
qemu_package='qemu-system-ppc'
machine=powernv9
cpu=power9
cmdline='console=hvc0'
page_size=65536
# QEMU's device tree lists no radix page sizes, which leaves Linux without huge
# pages. Add those of POWER9, each an encoding and a shift: 4K, 64K, 2M and 1G.
# shellcheck disable=SC2154 # lab/boot's variables
amend_qemu_args() {
	local dtb=$stage/dtb messages nodes node i

	# The tree is made at reset, too late for "-machine dumpdtb".
	printf 'dumpdtb "%s"\nquit\n' "$dtb" >"$dtb.commands"
	messages=$(timeout "$timeout" "$qemu" "${args[@]}" -S -mon dump -chardev \
		"file,id=dump,path=/dev/null,input-path=$dtb.commands" 2>&1 </dev/null) ||
		quit 3 "QEMU wrote no device tree: $messages"
	nodes=$(fdtget --list "$dtb" /cpus) ||
		quit 3 "cannot read the device tree" "run lab/setup lab $arch"
	for node in $nodes; do
		fdtput --type x "$dtb" "/cpus/$node" \
			ibm,processor-radix-AP-encodings c a0000010 20000015 4000001e
	done
	# The tree holds the command line, and QEMU refuses a second.
	for i in "${!args[@]}"; do
		if [[ ${args[i]} == -append ]]; then
			args[i]=-dtb args[i + 1]=$dtb
		fi
	done
}
