/* SPDX-License-Identifier: GPL-2.0-only */
/* Entered in supervisor state with the MMU on and the control block in r3. */
#include "runner/guest/layout.h"

/* A function saves its return address in its caller's frame. */
#define MIN_FRAME_SIZE 32

	.abiversion 2
	.section .text.entry, "ax"
	.globl	_start
_start:
	lis	%r2, .TOC.@ha
	addi	%r2, %r2, .TOC.@l
	addi	%r1, %r3, GUEST_VCPU_SIZE - MIN_FRAME_SIZE
	bl	guest_main
	nop
