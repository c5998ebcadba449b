# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A mock host whose faults are timed, after "load mock-host".

# In the order of enum cause.
CAUSES=(reclaim ksm numa migration collapse split protect discard other unexplained
	swap-in first-touch copy-on-write userfaultfd dirty-log memslot)

# For setup_file. The unstall in that folder is the real one, with the mock preloaded.
build_mock_probes() {
	local dir=$BATS_FILE_TMPDIR/bin

	mkdir "$dir"
	cc -I"$TOP" -o "$dir/mock-probes" "$FIXTURES/mock-probes.c"
	cc -I"$TOP" -shared -fPIC -o "$dir/mock-probes.so" "$FIXTURES/mock-probes.c"
	# shellcheck disable=SC2016
	printf '#!/bin/bash\nLD_PRELOAD=%q:$LD_PRELOAD exec %q "$@"\n' \
		"$dir/mock-probes.so" "$BUILT/unstall" >"$dir/unstall"
	chmod +x "$dir/unstall"
}

mock_timed_host() {
	mock_host
	PATH=$BATS_FILE_TMPDIR/bin:$PATH
	put proc/kallsyms $'1000 t shrink_folio_list\n2000 t last'
	put run/systemd/journal/socket ''
}

# mock_stock PID NAME: a VM on a stock kernel, whose one vCPU is the thread PID + 100.
mock_stock() {
	mock_qemu "$1" "$2"
	rm "root/$KVM/$1-9/stage2_stats"
	mock_vcpu "$1" $(($1 + 100))
}

# note PID TID KIND CAUSE AMOUNT: see mock-probes.c.
note() {
	local n

	for n in "${!CAUSES[@]}"; do
		if [[ ${CAUSES[n]} == "$4" ]]; then
			mock-probes "$1" "$2" "$3" "$n" "$5"
			return
		fi
	done
	return 1
}
