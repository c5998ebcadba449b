/* SPDX-License-Identifier: GPL-2.0-only */
/* Entered at EL1 with the MMU on and the control block in x0. */
#include "runner/guest/layout.h"

	.section .text.entry, "ax"
	.globl	_start
_start:
	adr	x1, vectors
	msr	vbar_el1, x1
	isb
	add	x1, x0, #GUEST_VCPU_SIZE
	mov	sp, x1
	b	guest_main

/* Any exception rings the doorbell with the command unfinished. */
	.balign	0x800
vectors:
	.rept	16
	.balign	0x80
	mov	x1, #GUEST_DOORBELL
1:	str	xzr, [x1]
	b	1b
	.endr
