/* SPDX-License-Identifier: GPL-2.0-only */
/* Host memory for guest RAM, in every kind of mapping that it can be. */
#ifndef RUNNER_HOST_MEMORY_H
#define RUNNER_HOST_MEMORY_H

#include <sys/mman.h>

#include "runner/harness/util.h"
#include "runner/host/thp.h"

#define PROT_RW (PROT_READ | PROT_WRITE)

/* The size of an mTHP folio: 64K with 4K pages. */
#define MEMORY_MTHP_PAGES 16
/* The only size of huge page that memory_enable() accepts. */
#define MEMORY_HUGE_SIZE (2 * MIB)

enum memory_store {
	STORE_ANON,
	STORE_MEMFD,
	STORE_FILE
};

enum memory_pages {
	PAGES_SMALL,
	PAGES_MTHP,
	PAGES_THP,
	PAGES_HUGETLB /* of the default size */
};

struct memory_kind {
	enum memory_store store;
	enum memory_pages pages;
	bool shared;
};

/* The common kinds, which a --backing option chooses from. */
enum backing_type {
	BACKING_ANON, /* private, small pages only */
	BACKING_THP,
	BACKING_MEMFD, /* shared, small pages only */
	BACKING_HUGETLB, /* private */
};

/* By type, ending with NULL. */
extern const char *const backing_names[];

struct memory {
	struct memory_kind kind;
	char *hva; /* aligned to a huge page */
	uint64_t size;
	uint64_t nr_pages; /* small host pages, whatever the kind */
	uint64_t granule; /* the least that can be protected or discarded */
	int fd; /* of the file behind it, or -1 */
	void *reserved; /* the mapping with its guards; NULL if the caller's */
	uint64_t reserved_size;
};

/* Fails, naming both amounts, if @size is more than is free. */
int memory_check_available(uint64_t size);

/*
 * Set the host up for @kind until the run ends, with a pool of @nr_hugetlb
 * pages if it needs one. Files go in @dir. Returns NULL, or what is lacking.
 */
const char *memory_enable(struct memory_kind kind, const char *dir,
			  uint64_t nr_hugetlb);

/* New memory is readable, writable, zeroed and not populated. */

/*
 * Between inaccessible guards, with @size rounded up to whole pages. Changes no
 * setting, and so fails if the host is not set up for @type.
 */
int memory_alloc(struct memory *memory, enum backing_type type, uint64_t size);
/* Over addresses that the caller owns, after memory_enable(). */
int memory_map_at(struct memory *memory, struct memory_kind kind,
		  const char *dir, char *hva, uint64_t size);
/*
 * Addresses that the caller owns stay reserved. Safe on a zeroed structure, and
 * after either of the above has failed.
 */
void memory_free(struct memory *memory);

/* Turn small anonymous pages into small pages of a new file, in place. */
int memory_attach_file(struct memory *memory, struct memory_kind kind,
		       const char *dir);

/* Start over in place, with a new VMA and no pages. */
int memory_reset(const struct memory *memory);

/*
 * Two ways to give back part of it, as a balloon does: MADV_DONTNEED, and
 * mmap(MAP_FIXED). It then reads as its file, or as zeroes if it has none.
 */
int memory_discard(const struct memory *memory, uint64_t offset, uint64_t size);
int memory_remap(const struct memory *memory, uint64_t offset, uint64_t size);

int memory_protect(const struct memory *memory, uint64_t offset, uint64_t size,
		   int prot);
int memory_protect_all(const struct memory *memory, int prot);

/* Fill the file behind it and write that back. It stays in the page cache. */
int memory_write_file(const struct memory *memory, const char *contents);
/* Read a word of the file behind it; from the disk, if it is on one. */
int memory_read_file(const struct memory *memory, uint64_t offset,
		     uint64_t *word);

/* Once populated: fails if BACKING_THP has got any small pages. */
int memory_verify(const struct memory *memory);
/* Keep khugepaged from rejoining split pages in mid-measurement. */
void memory_forbid_collapse(const struct memory *memory);

/* Reclaim passes over pages that still wait in some CPU's LRU batch. */
int memory_drain_lru_batches(void);

#endif
