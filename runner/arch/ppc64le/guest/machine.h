/* SPDX-License-Identifier: GPL-2.0-only */
/* The guest's registers and radix tables, for the guest and the runner. */
#ifndef RUNNER_ARCH_PPC64LE_GUEST_MACHINE_H
#define RUNNER_ARCH_PPC64LE_GUEST_MACHINE_H

#include <stdint.h>

#include "runner/guest/layout.h"

/* From the range left to platforms, which KVM hands to its monitor. */
#define H_DOORBELL 0xf100

/* 64-bit, machine checks, instruction and data translation, little-endian. */
#define GUEST_MSR (1ULL << 63 | 1ULL << 12 | 1ULL << 5 | 1ULL << 4 | 1ULL)

/* 52 bits of address: a root of 13, then one table of 9 with 1 GiB pages. */
#define ROOT_BITS 13
#define UPPER_BITS 9
#define LEAF_SHIFT 30
#define ROOT_SIZE (sizeof(uint64_t) << ROOT_BITS)

#define GUEST_TREE GUEST_TABLES
#define NESTED_TREE (GUEST_TREE + 2 * ROOT_SIZE)
#define PROCESS_TABLE (NESTED_TREE + 2 * ROOT_SIZE)
#define PARTITION_TABLE (PROCESS_TABLE + 0x1000)

#define TABLE_IS_RADIX (1ULL << 63)
#define TREE_SIZE_52_BITS (2ULL << 61 | 5ULL << 5)
#define PTE_VALID (1ULL << 63)
/* Referenced, changed, privileged, readable, writable and executable. */
#define PTE_LEAF (PTE_VALID | 1ULL << 62 | 0x180 | 0xf)

/* Where a nested guest sees the first GiB of its hypervisor's RAM. */
#define NESTED_RAM (2 * GUEST_RAM)

/* Tables are big-endian. */
static inline void set_entry(volatile uint64_t *entry, uint64_t value)
{
	*entry = __builtin_bswap64(value);
}

/* @tree is where the caller sees the tree that the guest has at @tree_gpa. */
static inline void tree_map(volatile uint64_t *tree, uint64_t tree_gpa,
			    uint64_t from, uint64_t to)
{
	set_entry(tree, PTE_VALID | (tree_gpa + ROOT_SIZE) | UPPER_BITS);
	set_entry(tree + (1 << ROOT_BITS) + (from >> LEAF_SHIFT),
		  to | PTE_LEAF);
}

/* What a process or partition table holds to name a tree. */
static inline uint64_t tree_descriptor(uint64_t tree_gpa)
{
	return TREE_SIZE_52_BITS | tree_gpa | ROOT_BITS;
}

#endif
