/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_RAM_H
#define UNSTALL_RAM_H

#include <stdbool.h>
#include <stdint.h>

#include "cli/host/peek.h"
#include "cli/host/vms.h"

struct range {
	uint64_t start, end;
};

/* Host virtual addresses, in order and apart. */
struct ram {
	struct range *ranges;
	size_t nr;
};

/* No interface lists a VM's memslots, so this guesses. It destroys @maps. */
void ram_parse(struct ram *ram, char *maps, bool qemu);

/*
 * Replaces @ram with a guess from the VMM's maps, or leaves it and returns an
 * error. peek_file() tells what becomes of @maps after -EINPROGRESS.
 */
int ram_guess(struct ram *ram, const struct vm *vm, struct peek *maps);

/* Adds a range, merging it with those that it touches. */
void ram_add(struct ram *ram, struct range range);
void ram_destroy(struct ram *ram);

uint64_t ram_size(const struct ram *ram);

/* How many bytes of @range are in @ram. */
uint64_t ram_overlap(const struct ram *ram, struct range range);

/* Reads "START-END" in hex, as in maps. Returns what follows, or NULL. */
const char *range_parse(const char *text, struct range *range);

#endif
