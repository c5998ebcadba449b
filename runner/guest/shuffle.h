/* SPDX-License-Identifier: GPL-2.0-only */
/* A permutation that needs no table, so that the guest touches no other memory. */
#ifndef RUNNER_GUEST_SHUFFLE_H
#define RUNNER_GUEST_SHUFFLE_H

#include <stdint.h>

#define SHUFFLE_ROUNDS 3

/*
 * Maps the numbers below @nr to themselves, one to one. Each round permutes the
 * numbers of that many bits, and a result that is too large goes round again.
 */
static inline uint64_t shuffle(uint64_t x, uint64_t nr)
{
	unsigned int bits = 64 - __builtin_clzll((nr - 1) | 1);
	uint64_t mask = ~0ULL >> (64 - bits);

	do {
		for (int i = 0; i < SHUFFLE_ROUNDS; i++) {
			x = (x + 1) * 0x9e3779b97f4a7c15ULL & mask;
			x ^= x >> (bits + 1) / 2;
		}
	} while (x >= nr);
	return x;
}

#endif
