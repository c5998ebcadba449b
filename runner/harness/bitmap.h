/* SPDX-License-Identifier: GPL-2.0-only */
/* Bitmaps in 64-bit words, the layout of KVM's dirty log. */
#ifndef RUNNER_HARNESS_BITMAP_H
#define RUNNER_HARNESS_BITMAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline size_t bitmap_bytes(uint64_t nr_bits)
{
	return (nr_bits + 63) / 64 * sizeof(uint64_t);
}

static inline bool bitmap_test(const uint64_t *bitmap, uint64_t bit)
{
	return (bitmap[bit / 64] >> (bit % 64)) & 1;
}

static inline void bitmap_set(uint64_t *bitmap, uint64_t bit)
{
	bitmap[bit / 64] |= 1ULL << (bit % 64);
}

#endif
