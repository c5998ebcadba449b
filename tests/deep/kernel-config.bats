#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What kernel/deb makes of Debian 12's own configuration, with each base's Kconfig.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le

bats_require_minimum_version 1.5.0

load ../lab/lab

BASES=(7.3 6.12)

# configure BASE CONFIG FOLDER: leave the configuration and the messages there.
configure() {
	env -u LINUX -u SERIES BASE="$1" CONFIG="$2" BUILD="$3" \
		"$TOP/kernel/deb" --configure 2>"$3.said" || fail "$(<"$3.said")"
	cp "$3/kernel-deb/$1/config" "$3.config"
}

setup_file() {
	local base

	[[ $(uname -m) == x86_64 ]] || skip 'the configuration is for this machine, not x86_64'
	cd "$BATS_FILE_TMPDIR" || return
	xz -dc "$("$TOP/tests/unpack" linux-config-6.1)"/usr/src/*/config.amd64_none_amd64.xz >debian.config
	for base in "${BASES[@]}"; do
		configure "$base" debian.config "$PWD/$base"
	done
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

# options_on NAME
options_on() {
	sed -n 's/^CONFIG_\(.*\)=[ym]$/\1/p' "$1.config" | sort
}

# lost BASE
lost() {
	comm -23 <(options_on debian) <(options_on "$1")
}

# are_on BASE OPTION...
are_on() {
	local off

	off=$(printf '%s\n' "${@:2}" | sort | comm -23 - <(options_on "$1"))
	[[ -z $off ]] || fail "off in $1: $off"
}

@test "every table, match and target of the firewall stays, unless Linux has removed it" {
	for base in "${BASES[@]}"; do
		are_on "$base" IP{,6}_NF_{IPTABLES_LEGACY,FILTER,NAT,MANGLE,RAW} IP_NF_ARPFILTER \
			BRIDGE_EBT_{BROUTE,T_FILTER,T_NAT}
		run -1 grep -vxE 'IP_NF_TARGET_CLUSTERIP|NFT_OBJREF|NF_CT_PROTO_(DCCP|UDPLITE)' \
			<(lost "$base" | grep -E '^(BRIDGE|IP6?_NF|IP_SET|NETFILTER|NFT?)_')
	done
}

@test "cgroup v1 keeps memory and cpuset, and idle pages are tracked" {
	for base in "${BASES[@]}"; do
		are_on "$base" MEMCG_V1 CPUSETS_V1 PROC_PID_CPUSET IDLE_PAGE_TRACKING
	done
}

@test "so do features that were renamed, split up, or given a new dependency" {
	for base in "${BASES[@]}"; do
		are_on "$base" MITIGATION_SLS ZRAM_BACKEND_{LZO,LZ4,ZSTD} MLX5_CLS_ACT \
			INFINIBAND_IRDMA SMC HYPERV_{NET,STORAGE} CRYPTO_FIPS
	done
}

@test "every lost option that has no successor is named, and no other" {
	for base in "${BASES[@]}"; do
		sed -n '/were on, but/,$s/^    //p' "$base.said" | xargs -n 1 | sort >named
		grep -qx IP_NF_TARGET_CLUSTERIP named
		run -1 grep -vxFf <(lost "$base") named
		# The rest are what an architecture or a compiler says of itself.
		run -1 grep -vE '^(ARCH|AS|CC|GCC|GENERIC|PAHOLE)_|HAVE_' <(lost "$base" |
			grep -vxFf named | grep -vxFf <(cut -f1 "$TOP/kernel/carry/successors"))
	done
}

@test "each successor is an option of the newest base" {
	source=$(env -u LINUX BASE=7.3 "$TOP/lab/fetch")
	find "$source" -name 'Kconfig*' -exec sed -nE 's/^(menu)?config\s+(\w+).*/\2/p' {} + >known
	run -1 grep -vxFf known <(grep '^[A-Z]' "$TOP/kernel/carry/successors" | cut -f2- |
		xargs -n 1 | grep -vx -- -)
}

@test "LSMOD keeps a server's drivers, and all that its guests need later" {
	printf '%s 16384 0\n' megaraid_sas ixgbe mlx5_core ast i2c_i801 >lsmod
	for base in "${BASES[@]}"; do
		LSMOD=$PWD/lsmod configure "$base" debian.config "$PWD/$base-trimmed"
		are_on "$base-trimmed" MEGARAID_SAS IXGBE MLX5_CORE DRM_AST I2C_I801 \
			VHOST_NET TUN MACVTAP VFIO_PCI BLK_DEV_{DM,LOOP,NBD,SD} USB_{HID,STORAGE} \
			WATCHDOG_PRETIMEOUT_DEFAULT_GOV_NOOP
		comm -23 <(options_on "$base") <(options_on "$base-trimmed") >"$base.gone"
		[[ $(grep -cxE 'DRM_AMDGPU|IWLWIFI|SND|E1000E' "$base.gone") == 4 ]]
		run -1 grep -E '^(KVM_(AMD|INTEL)|BRIDGE|NETFILTER|NFT?_|NET_SCH_|EXT4|XFS|BTRFS|NFS)' \
			"$base.gone"
	done
}

@test "a configuration of the same Linux stays as it is, with what its owner turned off" {
	sed -E 's/^(CONFIG_(MEMCG_V1|ZRAM_BACKEND_ZSTD))=y/# \1 is not set/' 7.3.config |
		grep -v ZRAM_DEF_COMP_ZSTD >own.config
	configure 7.3 own.config "$PWD/again"
	[[ $(options_on again) == "$(options_on own)" ]]
	run -1 grep -E 'turned on|were on' again.said
}
