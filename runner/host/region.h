/* SPDX-License-Identifier: GPL-2.0-only */
/* Every kind of mapping that guest RAM can be, placed at a given address. */
#ifndef RUNNER_HOST_REGION_H
#define RUNNER_HOST_REGION_H

#include "runner/harness/util.h"

/* The size of an mTHP folio: 64K with 4K pages. */
#define REGION_MTHP_PAGES 16
/* Hosts with larger huge pages than this get only the other kinds. */
#define REGION_HUGE_SIZE (2 * MIB)

enum region_store {
	STORE_ANON,
	STORE_MEMFD,
	STORE_FILE
};
enum region_pages {
	PAGES_SMALL,
	PAGES_MTHP,
	PAGES_THP,
	PAGES_HUGETLB
};

struct region_kind {
	enum region_store store;
	enum region_pages pages;
	bool shared;
};

struct region {
	struct region_kind kind;
	char *hva;
	uint64_t size;
	uint64_t granule; /* the least that can be protected or discarded */
	int fd; /* or -1 */
};

/*
 * Set the host up for a kind until the run ends, with a pool of @nr_hugetlb
 * pages if it needs one. Files go in @dir. Returns NULL, or what is lacking.
 */
const char *region_enable(struct region_kind kind, const char *dir,
			  uint64_t nr_hugetlb);

/* Map zeroes over addresses that the caller owns, aligned to a huge page. */
int region_open(struct region *region, struct region_kind kind, const char *dir,
		char *hva, uint64_t size);
/* Replace a part with a new mapping of the same memory. */
int region_remap(const struct region *region, uint64_t offset, uint64_t size);
int region_protect(const struct region *region, uint64_t offset, uint64_t size,
		   int prot);
/* Read the file behind a region; from the disk, if it is on one. */
int region_read_file(const struct region *region, uint64_t offset,
		     uint64_t *word);
/* Leaves the addresses reserved. Safe on a zeroed region. */
void region_close(struct region *region);

#endif
