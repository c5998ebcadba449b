/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Page contents that guest and runner can both verify without a second copy.
 *
 * A page is known by an id, not by its address, so it reads the same through
 * an aliased slot or from the host. Word 0 is the stamp: the generation of the
 * last write, with a hash of that and the id. A write is thus one atomic store.
 * The other words, the body, depend on the id alone.
 */
#ifndef RUNNER_GUEST_PAGE_H
#define RUNNER_GUEST_PAGE_H

#include <stdint.h>

static inline uint64_t mix64(uint64_t x)
{
	x = (x + 1) * 0x9e3779b97f4a7c15ULL;
	x = (x ^ (x >> 31)) * 0x9e3779b97f4a7c15ULL;
	return x ^ (x >> 29);
}

/* Never 0, so that a discarded page cannot pass for a written one. */
static inline uint64_t page_stamp(uint64_t id, uint32_t generation)
{
	return ((mix64(mix64(id) + generation) | 1) << 32) | generation;
}

static inline uint32_t stamp_generation(uint64_t stamp)
{
	return (uint32_t)stamp;
}

static inline uint64_t bytes_differing(uint64_t a, uint64_t b)
{
	uint64_t nr = 0;

	for (uint64_t diff = a ^ b; diff; diff >>= 8)
		nr += (diff & 0xff) != 0;
	return nr;
}

static inline void page_fill_body(volatile uint64_t *page, uint64_t size,
				  uint64_t id)
{
	uint64_t base = mix64(id);

	for (uint64_t i = 1; i < size / sizeof(*page); i++)
		page[i] = base + i;
}

/* Returns the number of wrong bytes. */
static inline uint64_t page_check_body(const volatile uint64_t *page,
				       uint64_t size, uint64_t id)
{
	uint64_t base = mix64(id), wrong = 0;

	for (uint64_t i = 1; i < size / sizeof(*page); i++)
		wrong += bytes_differing(page[i], base + i);
	return wrong;
}

/* Stamp and body together. Returns the number of wrong bytes. */
static inline uint64_t page_check(const volatile uint64_t *page, uint64_t size,
				  uint64_t id, uint32_t generation)
{
	return bytes_differing(page[0], page_stamp(id, generation)) +
	       page_check_body(page, size, id);
}

#endif
