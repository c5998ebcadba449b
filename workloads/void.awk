# SPDX-License-Identifier: GPL-2.0-only
#
# usage: awk -f void.awk ERRORS RECORDS
#
# Succeed if a workload's run is void: the emulator killed the guest, and no earlier
# case had failed.
#
# When QEMU 10's VMRUN injects an interrupt, it leaves the vector in
# exception_index. If that CPU is kicked at the wrong moment, the guest gets the
# interrupt again, inside its handler. The guest's oops then shows an interrupt
# that arrived with EFLAGS.IF clear, which no CPU allows.

FILENAME == ARGV[1] {
	if (/guest: (\[[ .0-9]+\] )? asm_(sysvec_[a-z0-9_]+|common_interrupt)\+/)
		entry_line = FNR
	# The interrupted registers follow the entry point. IF is bit 9.
	if (entry_line && FNR <= entry_line + 3 &&
	    /EFLAGS: [0-9a-f]+[014589cd][0-9a-f][0-9a-f]( |\r|$)/)
		interrupt_was_masked = 1
	next
}

$1 == "check" && / result=fail/ { any_failed = 1 }

$1 == "case" { earlier_case_failed = any_failed }

END {
	if (interrupt_was_masked && !earlier_case_failed)
		exit 0
	exit 1
}
