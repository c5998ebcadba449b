/* SPDX-License-Identifier: GPL-2.0-only */
/* Entered in VS-mode with the control block in a0. */
#include "runner/guest/layout.h"

#define SSTATUS_FS_INITIAL 0x2000

	.section .text.entry, "ax"
	.globl	_start
_start:
	lla	t0, trap
	csrw	stvec, t0
	/* The only libgcc is built for hard float, and so must the guest be. */
	li	t0, SSTATUS_FS_INITIAL
	csrs	sstatus, t0
	li	t0, GUEST_VCPU_SIZE
	add	sp, a0, t0
	tail	guest_main

/* Any exception rings the doorbell with the command unfinished. */
	.balign	4
trap:
	li	t0, GUEST_DOORBELL
1:	sd	zero, 0(t0)
	j	1b
