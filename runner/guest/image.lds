/* SPDX-License-Identifier: GPL-2.0-only */
#include "runner/guest/layout.h"

ENTRY(_start)

/* Nothing loads these, but newer linkers warn of a single RWX segment. */
PHDRS
{
	text PT_LOAD FLAGS(5);
	data PT_LOAD FLAGS(6);
}

SECTIONS
{
	. = GUEST_IMAGE;
	.text : { *(.text.entry) *(.text .text.*) } :text
	.rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
	.data : { *(.data .data.* .sdata .sdata.*) } :data
	.got : ALIGN(256) { *(.got .toc) }
	.bss : { *(.sbss .sbss.* .bss .bss.* COMMON) }
	ASSERT(. <= GUEST_TABLES, "the guest image overlaps its page tables")
	/DISCARD/ : { *(.eh_frame .note .note.* .comment) }
}
