// SPDX-License-Identifier: GPL-2.0-only
/*
 * A working set through idle page tracking: mark every page idle, wait, and see
 * which still are. Unlike clear_refs, this asks KVM for the guest's accesses.
 *
 * The kernel takes 64 page frames at a time, and a read visits all 64. So the
 * frames are first gathered in a bitmap, and each word is then used once,
 * however scattered the guest's memory is.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/host/files.h"
#include "cli/host/idle.h"

#define IDLE_BITMAP "/sys/kernel/mm/page_idle/bitmap"
#define KPAGEFLAGS "/proc/kpageflags"

#define PAGEMAP_PRESENT (1ULL << 63)
#define PAGEMAP_FILE (1ULL << 61)
#define PAGEMAP_EXCLUSIVE (1ULL << 56)
#define PAGEMAP_PFN ((1ULL << 55) - 1)
#define PAGEMAP_BATCH 2048

#define WORD_BITS 64
#define BLOCK_WORDS 512
#define MAX_PFN (1ULL << 40)
#define MAX_FOLIO_ORDER 20
#define PACE_EVERY 256

#define FLAG(name) (1ULL << KPF_##name)
#define BIT_OF(pfn) (1ULL << ((pfn) % WORD_BITS))

/* A set of frames. Only the blocks that hold one take memory. */
struct frames {
	struct block {
		uint64_t *words;
	} * blocks;
	size_t nr_blocks;
};

/* The folio that the last frame was part of. Its head holds the idle bit. */
struct folio {
	uint64_t head, last, flags;
	bool idle;
};

struct scan {
	const struct idle_request *request;
	struct working_set *set;
	int pagemap, flags, bitmap;
	bool marking; /* the first pass */
	struct frames merged; /* in either pass */
	struct folio folio;
	uint64_t paced_ns, unpaced;
};

static void frames_add(struct frames *frames, uint64_t pfn)
{
	size_t word = pfn / WORD_BITS, n = word / BLOCK_WORDS;

	while (frames->nr_blocks <= n) {
		frames->blocks = xgrow(frames->blocks, frames->nr_blocks,
				       sizeof(struct block));
		frames->blocks[frames->nr_blocks++].words = NULL;
	}
	if (!frames->blocks[n].words)
		frames->blocks[n].words =
			xcalloc(BLOCK_WORDS, sizeof(uint64_t));
	frames->blocks[n].words[word % BLOCK_WORDS] |= BIT_OF(pfn);
}

static bool frames_have(const struct frames *frames, uint64_t pfn)
{
	size_t word = pfn / WORD_BITS, n = word / BLOCK_WORDS;

	if (n >= frames->nr_blocks || !frames->blocks[n].words)
		return false;
	return frames->blocks[n].words[word % BLOCK_WORDS] & BIT_OF(pfn);
}

static void frames_free(struct frames *frames)
{
	for (size_t n = 0; n < frames->nr_blocks; n++)
		free(frames->blocks[n].words);
	free(frames->blocks);
}

/* What lies beyond the end of the file reads as 0. */
static int read_words(int fd, uint64_t index, uint64_t *words, size_t nr)
{
	memset(words, 0, nr * sizeof(*words));
	if (pread(fd, words, nr * sizeof(*words), index * sizeof(*words)) < 0)
		return -errno;
	return 0;
}

/*
 * Leave merged pages out, as any VM that shares one can clear its idle bit.
 * Linux 6.12 sets KPF_KSM on every anonymous page, so trust it only for a small
 * page that is shared. A page that stops being shared stays out in the second
 * pass, since the first did not mark it.
 */
static int gather_page(struct scan *scan, uint64_t entry, struct frames *frames)
{
	uint64_t pfn = entry & PAGEMAP_PFN, flags = 0;
	int err = 0;

	/* Without CAP_SYS_ADMIN every frame reads as 0. */
	if (!pfn)
		return -EACCES;
	scan->set->resident++;
	if (pfn >= MAX_PFN || frames_have(&scan->merged, pfn))
		return 0;
	if (!(entry & (PAGEMAP_EXCLUSIVE | PAGEMAP_FILE)))
		err = read_words(scan->flags, pfn, &flags, 1);
	flags &= FLAG(KSM) | FLAG(COMPOUND_HEAD) | FLAG(COMPOUND_TAIL);
	frames_add(flags == FLAG(KSM) ? &scan->merged : frames, pfn);
	return err;
}

static int gather_entries(struct scan *scan, struct peek *pagemap,
			  struct frames *frames)
{
	uint64_t entries[PAGEMAP_BATCH];
	ssize_t size;

	while ((size = peek_read(pagemap, entries, sizeof(entries),
				 IDLE_PATIENCE_NS)) > 0) {
		int err = 0;

		for (size_t i = 0; !err && i < size / sizeof(*entries); i++)
			if (entries[i] & PAGEMAP_PRESENT)
				err = gather_page(scan, entries[i], frames);
		if (err)
			return err;
	}
	return size;
}

static int gather_range(struct scan *scan, struct range range,
			struct frames *frames)
{
	uint64_t first = range.start / getpagesize();
	uint64_t nr = howmany(range.end, getpagesize()) - first;
	struct peek pagemap = {};
	int err;

	if (lseek(scan->pagemap, first * sizeof(uint64_t), SEEK_SET) < 0)
		return -errno;
	err = peek_start(&pagemap, scan->pagemap, nr * sizeof(uint64_t));
	if (!err)
		err = gather_entries(scan, &pagemap, frames);
	peek_stop(&pagemap);
	return err;
}

/* Folios are aligned to their size, which leaves few places for a head. */
static int find_folio(struct scan *scan, uint64_t pfn, uint64_t flags)
{
	struct folio *folio = &scan->folio;
	int err = 0;

	*folio = (struct folio){ .head = pfn, .flags = flags };
	for (int order = 1; !err && (folio->flags & FLAG(COMPOUND_TAIL)) &&
			    order <= MAX_FOLIO_ORDER;
	     order++) {
		folio->head = pfn >> order << order;
		err = read_words(scan->flags, folio->head, &folio->flags, 1);
	}
	return err;
}

static bool is_trackable(uint64_t flags)
{
	return (flags & FLAG(LRU)) && !(flags & FLAG(HUGE));
}

/* Time that was not used is not saved up for a burst. */
static void pace(struct scan *scan)
{
	scan->set->nr_aged++;
	if (++scan->unpaced < MIN(PACE_EVERY, scan->request->rate))
		return;
	sleep_until(scan->paced_ns +
		    scan->unpaced * NSEC_PER_SEC / scan->request->rate);
	scan->paced_ns = now_ns();
	scan->unpaced = 0;
}

/* Marks the frames in *@bits idle or, in the second pass, reads which are. */
static int exchange(struct scan *scan, uint64_t word, uint64_t *bits)
{
	if (!scan->marking)
		return read_words(scan->bitmap, word, bits, 1);
	if (pwrite(scan->bitmap, bits, sizeof(*bits), word * sizeof(*bits)) < 0)
		return -errno;
	return 0;
}

static void count(struct scan *scan, uint64_t pfn)
{
	const struct folio *folio = &scan->folio;
	struct working_set *set = scan->set;

	if (folio->flags & FLAG(HUGE))
		set->hugetlb++;
	if (!is_trackable(folio->flags))
		return;
	set->measured++;
	if (!folio->idle)
		set->accessed++;
	if (folio->flags & FLAG(COMPOUND_HEAD))
		set->in_large++;
	set->largest = MAX(set->largest, pfn - folio->head + 1);
}

/* For a folio whose head is not among our frames, or was not the last seen. */
static int visit_stray_tail(struct scan *scan, uint64_t pfn, uint64_t flags)
{
	struct folio *folio = &scan->folio;
	int err = find_folio(scan, pfn, flags);
	uint64_t bit = BIT_OF(folio->head), bits = bit;

	if (err || !is_trackable(folio->flags))
		return err;
	err = exchange(scan, folio->head / WORD_BITS, &bits);
	folio->idle = bits & bit;
	pace(scan);
	return err;
}

static int visit_word(struct scan *scan, uint64_t word, uint64_t ours)
{
	uint64_t flags[WORD_BITS], heads = 0, idle;
	struct folio *folio = &scan->folio;
	int err = read_words(scan->flags, word * WORD_BITS, flags, WORD_BITS);

	for (int i = 0; i < WORD_BITS; i++)
		if (is_trackable(flags[i]) && !(flags[i] & FLAG(COMPOUND_TAIL)))
			heads |= ours & BIT_OF(i);
	idle = heads;
	if (!err && heads)
		err = exchange(scan, word, &idle);

	for (int i = 0; !err && i < WORD_BITS; i++) {
		uint64_t pfn = word * WORD_BITS + i;

		if (!(ours & BIT_OF(i)))
			continue;
		if (!(flags[i] & FLAG(COMPOUND_TAIL)))
			*folio = (struct folio){ .head = pfn,
						 .flags = flags[i],
						 .idle = idle & BIT_OF(i) };
		else if (folio->last != pfn - 1)
			err = visit_stray_tail(scan, pfn, flags[i]);
		folio->last = pfn;
		count(scan, pfn);
		if (heads & BIT_OF(i))
			pace(scan);
	}
	return err;
}

/*
 * The second pass finds the frames afresh. A page that has moved kept its idle
 * bit, and one that was faulted in has none, so both count as they should.
 */
static char *run_pass(struct scan *scan)
{
	const struct ram *ram = &scan->request->ram;
	const char *path = "its page map";
	struct frames frames = {};
	int err = 0;

	*scan->set = (struct working_set){ .nr_aged = scan->set->nr_aged };
	scan->folio = (struct folio){};
	for (size_t i = 0; !err && i < ram->nr; i++)
		err = gather_range(scan, ram->ranges[i], &frames);
	if (!err)
		path = IDLE_BITMAP;

	scan->paced_ns = now_ns();
	for (size_t n = 0; n < frames.nr_blocks; n++) {
		const uint64_t *words = frames.blocks[n].words;

		for (size_t i = 0; !err && words && i < BLOCK_WORDS; i++)
			if (words[i])
				err = visit_word(scan, n * BLOCK_WORDS + i,
						 words[i]);
	}
	frames_free(&frames);
	if (err)
		return host_explain(path, -err);
	return NULL;
}

/* Both passes go in the same order, so each page is watched about as long. */
static char *run_passes(struct scan *scan)
{
	uint64_t began_ns = now_ns(), window_ns;
	char *why;

	scan->marking = true;
	why = run_pass(scan);
	if (why)
		return why;
	if (scan->set->hugetlb * 2 > scan->set->resident)
		return xstrdup(
			"its RAM is hugetlb, which idle page tracking does not cover");

	sleep_until(began_ns + scan->request->window_ns);
	window_ns = now_ns() - began_ns;
	scan->marking = false;
	why = run_pass(scan);
	scan->set->window_ns = window_ns;
	return why;
}

char *idle_measure(const struct idle_request *request, struct working_set *set)
{
	struct scan scan = {
		.request = request, .set = set, .flags = -1, .pagemap = -1
	};
	char *why;

	*set = (struct working_set){};
	scan.bitmap = host_open(O_RDWR, IDLE_BITMAP);
	if (scan.bitmap < 0 && errno == ENOENT)
		return xstrdup(
			"the kernel has no idle page tracking (CONFIG_IDLE_PAGE_TRACKING)");
	if (scan.bitmap < 0)
		return host_explain(IDLE_BITMAP, errno);

	scan.flags = host_open(O_RDONLY, KPAGEFLAGS);
	if (scan.flags < 0) {
		why = host_explain(KPAGEFLAGS, errno);
		goto close_bitmap;
	}
	/* This stays with the process, whoever gets its pid later. */
	scan.pagemap = host_open(O_RDONLY, "/proc/%d/pagemap", request->pid);
	if (scan.pagemap < 0) {
		why = host_explain("its page map", errno);
		goto close_flags;
	}

	why = run_passes(&scan);
	frames_free(&scan.merged);
	close(scan.pagemap);
close_flags:
	close(scan.flags);
close_bitmap:
	close(scan.bitmap);
	return why;
}
