/* SPDX-License-Identifier: GPL-2.0-only */
/* Host memory for guest RAM. */
#ifndef RUNNER_HOST_BACKING_H
#define RUNNER_HOST_BACKING_H

#include "runner/harness/util.h"

enum backing_type {
	BACKING_ANON, /* private, small pages only */
	BACKING_THP,
	BACKING_MEMFD, /* shared, small pages only */
	BACKING_HUGETLB, /* private, the default huge page size */
};

/* By type, ending with NULL: the choices of a --backing option. */
extern const char *const backing_names[];

struct backing {
	enum backing_type type;
	char *hva; /* aligned to a huge page, between inaccessible guards */
	uint64_t size;
	uint64_t nr_pages; /* small host pages, whatever the type */
	uint64_t granule; /* the least that can be protected or discarded */
	int fd; /* of a memfd, or -1 */
	void *reserved; /* the mapping with its guards */
	uint64_t reserved_size;
};

/* What a PMD maps. */
uint64_t host_huge_page_size(void);

/* Fails, naming both amounts, if @size is more than is free. */
int memory_check_available(uint64_t size);

/* Readable, writable and not populated. @size is rounded up to whole pages. */
int backing_alloc(struct backing *backing, enum backing_type type,
		  uint64_t size);
/* Safe on a zeroed backing, and after backing_alloc() failed. */
void backing_free(struct backing *backing);

/* Start over in place, with a new VMA and no pages. */
int backing_reset(struct backing *backing);

/*
 * Two ways to give back part of it, as a balloon does: MADV_DONTNEED, and
 * mmap(MAP_FIXED). A memfd keeps its contents; the others then read as zeroes.
 */
int backing_discard(const struct backing *backing, uint64_t offset,
		    uint64_t size);
int backing_remap(const struct backing *backing, uint64_t offset,
		  uint64_t size);

/* mprotect(), with the error reported. */
int memory_protect(void *hva, uint64_t size, int prot);
int backing_protect(const struct backing *backing, int prot);

/* How much of a range PMDs map as transparent huge pages. */
int memory_thp_bytes(const void *hva, uint64_t size, uint64_t *bytes);

/* Reclaim passes over pages that still wait in some CPU's LRU batch. */
int memory_drain_lru_batches(void);

/* Once populated: fails if THP was asked for and any of it is small pages. */
int backing_verify(const struct backing *backing);

/* Keep khugepaged from rejoining split pages in mid-measurement. */
void backing_forbid_collapse(const struct backing *backing);

#endif
