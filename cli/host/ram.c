// SPDX-License-Identifier: GPL-2.0-only
/* Which of a VMM's mappings are guest RAM. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/host/ram.h"
#include "cli/host/vmm.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

/* Thread stacks are this large, so it takes more to stand out. */
#define STACK_BYTES (8 << 20)
/* A mapping counts if it is at least this share of the largest, ... */
#define SHARE_OF_LARGEST 8
/* ... or this large, like the part of a big guest that lies below 4 GiB. */
#define ALWAYS_RAM_BYTES (1ULL << 30)
/* The size and alignment of the heaps that glibc gives to threads. */
#define ARENA_BYTES (64 << 20)

const char *range_parse(const char *text, struct range *range)
{
	text = text_after(text_number(text, 16, &range->start), "-");
	text = text_number(text, 16, &range->end);
	if (!text || range->start >= range->end)
		return NULL;
	return text;
}

void ram_add(struct ram *ram, struct range range)
{
	size_t first, last = ram->nr;

	while (last && ram->ranges[last - 1].start > range.end)
		last--;
	for (first = last; first && ram->ranges[first - 1].end >= range.start;
	     first--) {
		range.start = MIN(range.start, ram->ranges[first - 1].start);
		range.end = MAX(range.end, ram->ranges[first - 1].end);
	}

	if (first == last)
		ram->ranges =
			xreallocarray(ram->ranges, ram->nr + 1, sizeof(range));
	memmove(ram->ranges + first + 1, ram->ranges + last,
		(ram->nr - last) * sizeof(range));
	ram->ranges[first] = range;
	ram->nr = first + 1 + ram->nr - last;
}

void ram_destroy(struct ram *ram)
{
	free(ram->ranges);
	*ram = (struct ram){};
}

uint64_t ram_size(const struct ram *ram)
{
	return ram_overlap(ram, (struct range){ 0, UINT64_MAX });
}

uint64_t ram_overlap(const struct ram *ram, struct range range)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < ram->nr; i++) {
		uint64_t start = MAX(range.start, ram->ranges[i].start);
		uint64_t end = MIN(range.end, ram->ranges[i].end);

		if (start < end)
			bytes += end - start;
	}
	return bytes;
}

/* @rest is " rw-p OFFSET DEVICE INODE NAME". */
static bool could_be_ram(const char *rest)
{
	const char *name = strpbrk(rest, "/[");

	if (!text_after(rest, " rw") && !text_after(rest, " r--"))
		return false;
	if (!name || text_after(name, "[anon"))
		return true;
	/* Any file may back a guest, but not a library or the locale archive. */
	return *name == '/' && !text_after(name, "/usr/") &&
	       !text_after(name, "/lib");
}

static void keep_large(struct ram *ram)
{
	uint64_t largest = 0, least;
	size_t kept = 0;

	for (size_t i = 0; i < ram->nr; i++)
		largest =
			MAX(largest, ram->ranges[i].end - ram->ranges[i].start);

	least = MIN(largest / SHARE_OF_LARGEST, ALWAYS_RAM_BYTES);
	if (largest > STACK_BYTES)
		least = MAX(least, STACK_BYTES + 1);
	for (size_t i = 0; i < ram->nr; i++)
		if (ram->ranges[i].end - ram->ranges[i].start >= least)
			ram->ranges[kept++] = ram->ranges[i];
	ram->nr = kept;
}

/*
 * QEMU maps each block of RAM in one piece, with a guard page after it. A thread's
 * heap is followed by what it has not yet used, and a stack by the next one's guard.
 */
static bool is_qemu_block(struct range range, struct range guard)
{
	uint64_t size = range.end - range.start;

	return range.end == guard.start && size > STACK_BYTES &&
	       size % (1 << 20) == 0 && guard.end % ARENA_BYTES;
}

void ram_parse(struct ram *ram, char *maps, bool qemu)
{
	struct range range, last = {};
	struct ram blocks = {};
	const char *line;

	*ram = (struct ram){};
	while ((line = text_next_line(&maps))) {
		const char *rest = range_parse(line, &range);

		/* Merging undoes the splits that mprotect and balloons make. */
		if (rest && could_be_ram(rest)) {
			ram_add(ram, range);
			last = range;
		} else if (qemu && text_after(rest, " ---p") &&
			   is_qemu_block(last, range)) {
			ram_add(&blocks, last);
		}
	}

	keep_large(ram);
	for (size_t i = 0; i < blocks.nr; i++) {
		if (ram_overlap(ram, blocks.ranges[i])) {
			ram_destroy(ram);
			*ram = blocks;
			return;
		}
	}
	ram_destroy(&blocks);
}

int ram_guess(struct ram *ram, const struct vm *vm, struct peek *maps)
{
	int err = peek_file(maps, vm->pid, "maps");

	if (err)
		return err;
	ram_destroy(ram);
	ram_parse(ram, maps->text, vmm_is_qemu(vm->vmm));
	peek_stop(maps);
	return 0;
}
