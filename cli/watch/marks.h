/* SPDX-License-Identifier: GPL-2.0-only */
/* Lets the BPF program's marks lapse, for which a fault has no time. */
#ifndef UNSTALL_MARKS_H
#define UNSTALL_MARKS_H

#include <stdint.h>

#include "cli/watch/bpf/tables.h"

/*
 * Call it often. A mark of a first touch or of userfaultfd then lasts between one
 * and two times MARK_LASTS_NS.
 */
void marks_sweep(struct vm_slot *vm, uint64_t now_ns);

#endif
