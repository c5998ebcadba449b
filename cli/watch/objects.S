// SPDX-License-Identifier: GPL-2.0-only
/* The builds of the BPF program for this architecture. An absent one is empty. */
	.macro object name, path
	.balign 8
	.globl \name, \name\()_end
\name:
	.ifnb \path
	.incbin "\path"
	.endif
\name\()_end:
	.endm

	.section .rodata
	object bpf_with_trampolines, TRAMPOLINES
	object bpf_with_kprobes, KPROBES

	.section .note.GNU-stack, "", %progbits
