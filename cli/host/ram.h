/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_RAM_H
#define UNSTALL_RAM_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

struct range {
	uint64_t start, end;
};

/* Host virtual addresses, in order and apart. */
struct ram {
	struct range *ranges;
	size_t nr;
};

/* No interface lists a VM's memslots, so these guess, from maps or smaps. */
void ram_parse(struct ram *ram, FILE *maps);

/*
 * smaps tells more than maps, but the kernel walks all of the process's page
 * tables to write it: it is for one look, never for polling.
 */
int ram_guess(struct ram *ram, pid_t pid, const char *maps_or_smaps);

/* Adds a range, merging it with those that it touches. */
void ram_add(struct ram *ram, struct range range);
void ram_destroy(struct ram *ram);

/* How many bytes of @range are in @ram. */
uint64_t ram_overlap(const struct ram *ram, struct range range);

/* Reads "START-END" in hex, as in maps. Returns what follows, or NULL. */
const char *range_parse(const char *text, struct range *range);

#endif
