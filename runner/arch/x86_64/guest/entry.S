/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Entered in long mode, with the control block in %rdi. There is no IDT: any
 * exception is a triple fault, which the runner sees.
 */
#include "runner/guest/layout.h"

	.section .text.entry, "ax"
	.globl	_start
_start:
	lea	GUEST_VCPU_SIZE(%rdi), %rsp
	call	guest_main
