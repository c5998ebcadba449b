/* SPDX-License-Identifier: GPL-2.0-only */
#include "guest/layout.h"

ENTRY(_start)

SECTIONS
{
	. = GUEST_IMAGE;
	.text : { *(.text.entry) *(.text .text.*) }
	.rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
	.data : { *(.data .data.* .sdata .sdata.*) }
	.got : ALIGN(256) { *(.got .toc) }
	.bss : { *(.sbss .sbss.* .bss .bss.* COMMON) }
	ASSERT(. <= GUEST_TABLES, "the guest image overlaps its page tables")
	/DISCARD/ : { *(.eh_frame .note .note.* .comment) }
}
