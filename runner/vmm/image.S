/* SPDX-License-Identifier: GPL-2.0-only */
/* The guest program, which vm_create() copies into each VM. */
	.section .rodata
	.globl	guest_image, guest_image_end
guest_image:
	.incbin	"guest.bin"
guest_image_end:

	.section .note.GNU-stack, "", %progbits
