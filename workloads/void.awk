# SPDX-License-Identifier: GPL-2.0-only
#
# Given a workload's errors and then its records, succeed if the emulator killed
# the guest, and no earlier case had failed.
#
# When QEMU 10's VMRUN injects an interrupt, it leaves the vector in
# exception_index. If that CPU is kicked at the wrong moment, the guest gets the
# interrupt again, inside its handler. The guest's oops then shows an interrupt
# that arrived with EFLAGS.IF clear, which no CPU allows.

FNR == 1 { file++ }

file == 1 && /guest: (\[[ .0-9]+\] )? asm_(sysvec_[a-z0-9_]+|common_interrupt)\+/ { entry = FNR }

file == 1 && entry && FNR <= entry + 3 && /EFLAGS: [0-9a-f]+[014589cd][0-9a-f][0-9a-f]( |\r|$)/ {
	masked = 1
}

file == 2 && $1 == "check" && / result=fail/ { failed = 1 }

file == 2 && $1 == "case" { failed_earlier = failed }

END { exit !masked || failed_earlier }
