#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# kernel/deb, on a mock tree. In tests/deep/, kernel-config.bats has real Kconfig,
# and kernel-deb.bats boots a real kernel.

load mock

# A tree whose packages hold its source and the settings that it was built with.
mock_kernel() {
	export BUILD=$PWD/build CONFIG=$PWD/config
	out=build/kernel-deb/7.3
	mock dpkg-query <<<"tr '\t' ' ' <'$TOP/lab/packages' | sed 's/^/installed /'"
	mock_patch series/1.patch mm/a.c 'int a = 1;' 'int a = 2;'
	mkdir linux/scripts
	echo 'print("-OLD y")' >linux/scripts/diffconfig
	cat >>linux/Makefile <<-'EOF'
		olddefconfig:
		>[ -z "$(DROP)" ] || grep -qx "CONFIG_$(UNLESS)=[ym]" $(O)/.config || \
		>	sed -i /$(DROP)=/d $(O)/.config
		bindeb-pkg:
		>$(CC) -fsyntax-only mm/a.c
		>for p in image-7.3.99$(LOCALVERSION) headers-7.3.99$(LOCALVERSION) libc-dev; do \
		>	echo $(DEB_BUILD_PROFILES) | cat mm/a.c - >$(O)/../linux-$$p.deb; done
	EOF
	printf 'CONFIG_%s\n' {X86_64,ARM64,RISCV,PPC64,MODULES,IDLE_PAGE_TRACKING}=y KVM=m "$@" >config
}

# shellcheck disable=SC2120
deb() {
	"$TOP/kernel/deb" "$@"
}

@test "the packages are the patched image and its headers, under our name" {
	mock_kernel
	gzip config
	CONFIG=config.gz run -0 deb
	[[ $(cd "$out" && echo *.deb) == \
		'linux-headers-7.3.99-unstall.deb linux-image-7.3.99-unstall.deb' ]]
	grep -qx 'int a = 2;' "$out"/linux-image-*
	zcmp config.gz "$out/config"
	CONFIG=config.gz LOCALVERSION=-mine run -0 deb
	[[ $(cd "$out" && echo linux-image*) == linux-image-7.3.99-mine.deb ]]
}

@test "no package is built from a Linux without the stable fixes" {
	mock_kernel
	sed -i 's/^SUBLEVEL = .*/SUBLEVEL = 4/' linux/Makefile
	run -1 deb
	has 'needs Linux 7.3.11 or later, not 7.3.4'
	[[ ! -e $out ]]
}

@test "keys that are not there are replaced, with a word, and others stay" {
	touch mine.pem
	mock_kernel MODULE_SIG=y 'MODULE_SIG_KEY="debian/key.pem"' \
		'SYSTEM_REVOCATION_KEYS="debian/revoked.pem"' "SYSTEM_TRUSTED_KEYS=\"$PWD/mine.pem\""
	echo '# CONFIG_MODULE_SIG_ALL is not set' >>config
	run -0 deb --configure
	has 'there is no debian/key.pem'
	has 'there is no debian/revoked.pem'
	run -0 cat "$out"/*
	row 'CONFIG_MODULE_SIG_KEY="certs/signing_key.pem"'
	row 'CONFIG_SYSTEM_REVOCATION_KEYS=""'
	row CONFIG_MODULE_SIG_ALL=y
	has mine.pem
	lacks debian/
	lacks 'int a'
}

@test "debug info stays only for BTF, or when asked for" {
	mock_kernel DEBUG_INFO=y DEBUG_INFO_DWARF5=y
	run -0 deb
	has CONFIG_DEBUG_INFO_NONE=y
	run -1 grep DWARF "$out/config"
	DEBUG_INFO=full deb
	cmp config "$out/config"
	run -1 grep nokerneldbg "$out"/linux-image-*

	echo CONFIG_DEBUG_INFO_BTF=y >>config
	deb
	cmp config "$out/config"
	grep nokerneldbg "$out"/linux-image-*
	DROP=BTF run -1 deb
	has 'Kconfig dropped BTF'
	DEBUG_INFO=none run -0 deb
	run -1 grep BTF "$out/config"
}

@test "idle page tracking is turned on, in a file however it was saved" {
	mock_kernel
	sed -i 's/.*IDLE.*/# CONFIG_IDLE_PAGE_TRACKING is not set/; s/$/\r/; 1s/^/\xef\xbb\xbf/' config
	truncate -s -2 config
	run -0 deb --configure
	has 'it makes unstall wss exact'
	printf 'CONFIG_%s\n' {X86_64,ARM64,RISCV,PPC64,MODULES}=y KVM=m IDLE_PAGE_TRACKING=y |
		diff - "$out/config"
}

@test "an option keeps what it has come to depend on, or is named" {
	mock_kernel FILTER=m
	echo 'source "mm/Kconfig"' >linux/Kconfig
	cat >linux/mm/Kconfig <<-'EOF'
		config LEGACY
		 bool "Legacy"
		 help
		  This is only text, which
		  depends on NOTHING

		if LEGACY
		config FILTER
		 tristate "Filter"
		 depends on MODULES && \
		   (THIS || THAT)
		endif
	EOF
	DROP=FILTER UNLESS=LEGACY run -0 deb --configure
	has $'that the configuration had:\n    LEGACY\n'
	grep -x CONFIG_FILTER=m "$out/config"

	DROP=FILTER run -0 deb --configure
	has $'cannot build them in this configuration:\n    FILTER\n'
	run -1 grep LEGACY "$out/config"

	echo '# CONFIG_LEGACY is not set' >>config
	DROP=FILTER UNLESS=LEGACY run -0 deb --configure
	has $'cannot build them in this configuration:\n    FILTER\n'

	echo CONFIG_OLD=y >>config
	DROP=OLD run -0 deb --configure
	has $'no longer options in Linux 7.3.99:\n    OLD\n'
}

# Its localmodconfig drops the options in $UNUSED, and resets the keys as Linux's does.
mock_drivers() {
	mock_kernel DISK=m RADIO=m TUN=m "SYSTEM_TRUSTED_KEYS=\"$PWD/config\""
	mkdir linux/drivers
	cat >linux/drivers/Makefile <<-'EOF'
		obj-$(CONFIG_DISK) += first.o \
		 sub/my-disk.o
		obj-$(CONFIG_RADIO)+= radio.o
		obj-$(CONFIG_TUN) := tun.o
	EOF
	cat >>linux/Makefile <<-'EOF'
		localmodconfig:
		>cp $(LSMOD) $(BUILDS)
		>sed -i -E '/_($(UNUSED))=m/d; /TRUSTED_KEYS/d' $(O)/.config
	EOF
	printf '%s\r\n' 'Module  Size  Used by' 'my_disk  16384  1' 'zfs  99  0' >lsmod
	export LSMOD=lsmod UNUSED=RADIO
}

@test "LSMOD leaves out unused drivers and nothing else, and names unknown modules" {
	mock_drivers
	run -0 deb --configure
	has $'builds no module of that name:\n    zfs\n'
	diff <(cat config - <<<'# CONFIG_RADIO is not set') "$out/config"
	[[ $(grep -cxE 'my_disk|kvm_intel|kvm_amd|vhost_net|tun' builds) == 5 ]]
	LSMOD='' deb --configure
	cmp config "$out/config"
}

@test "LSMOD stops the build rather than lose a loaded driver, or one for guests" {
	mock_drivers
	UNUSED=DISK run -1 deb
	has 'would also lose my_disk (DISK)'
	UNUSED=TUN run -1 deb
	has 'would also lose tun (TUN)'
	[[ ! -e $out/config ]]
}

@test "the configuration and the packages may have any path, and the cache says if not" {
	mock_kernel
	mkdir "$ODD_NAME"
	mv config "$ODD_NAME"
	export CONFIG=$ODD_NAME/config BUILD=$PWD/$ODD_NAME
	UNSTALL_CACHE=$BUILD/cache run -1 deb
	has 'set UNSTALL_CACHE to a path of letters'
	[[ ! -e $BUILD/cache ]]
	UNSTALL_CACHE=cache deb
	grep -qx 'int a = 2;' "$BUILD"/kernel-deb/7.3/linux-image-*
}

@test "no signal leaves one package without the other" {
	mock_kernel
	deb
	mock mv <<<"if [[ \$1 == *.deb ]]; then $(signal_storm); fi; exec /bin/mv \"\$@\""
	LOCALVERSION=-new run -0 foreground "$TOP/kernel/deb"
	[[ $(cd "$out" && echo *.deb) == 'linux-headers-7.3.99-new.deb linux-image-7.3.99-new.deb' ]]
}

@test "bad settings are named before anything is fetched" {
	mock_kernel
	echo hello >text
	echo CONFIG_KVM=y >fragment
	CONFIG=absent run -2 deb
	has 'CONFIG=absent is not a file'
	CONFIG=text run -2 deb
	has 'is not a kernel configuration'
	CONFIG=fragment run -2 deb
	has 'is not a whole configuration for'
	LOCALVERSION=My_Own run -2 deb
	DEBUG_INFO=yes run -2 deb
	LSMOD=absent run -2 deb
	has 'cannot read LSMOD=absent'
	LSMOD=config run -2 deb
	has 'is not a list of modules'
	echo 'Module Size Used by' >none
	LSMOD=none run -2 deb
	has 'names no module'
	[[ ! -e cache && ! -e build ]]
}

@test "a kernel with no KVM, or one that does not build, leaves the last packages alone" {
	mock_kernel
	deb
	DROP=KVM run -1 deb
	has 'builds no KVM'
	mock_patch series/1.patch mm/a.c 'int a = 1;' 'int a = broken;'
	run -1 deb
	has 'the build failed'
	grep -qx 'int a = 2;' "$out"/linux-image-*
}
