// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the page frames behind a VM's RAM, and what kind of page each is.
 *
 * Idle page tracking takes 64 frames at a time, and a read visits all 64. So the
 * frames are first gathered in a bitmap, and each word is then used once,
 * however scattered the guest's memory is.
 */
#include "cli/wss/scan.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/host/files.h"
#include "cli/host/pagemap.h"
#include "cli/wss/progress.h"

#define KPAGEFLAGS "/proc/kpageflags"

#define WORD_BITS 64
#define BLOCK_WORDS 512
#define MAX_PFN (1ULL << 40)
#define MAX_FOLIO_ORDER 20

#define FLAG(name) (1ULL << KPF_##name)
#define BIT_OF(pfn) (1ULL << ((pfn) % WORD_BITS))

/* The folio that the last frame was part of. Its head holds the idle bit. */
struct folio {
	uint64_t head, last, flags;
	bool idle;
};

struct pass {
	struct scan *scan;
	struct page_counts *pages;
	int flags;
	struct frames frames;
	struct folio folio;
	uint64_t nr_visited;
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
static int gather_page(void *context, uint64_t address, uint64_t entry)
{
	uint64_t pfn = entry & PAGEMAP_PFN, flags = 0;
	struct pass *pass = context;
	struct scan *scan = pass->scan;
	int err = 0;

	if (!(entry & PAGEMAP_PRESENT))
		return 0;
	/* Without CAP_SYS_ADMIN every frame reads as 0. */
	if (!pfn)
		return -EACCES;
	pass->pages->resident++;
	if (pfn >= MAX_PFN)
		return 0;

	if (!frames_have(&scan->merged, pfn)) {
		if (!(entry & (PAGEMAP_EXCLUSIVE | PAGEMAP_FILE)))
			err = read_words(pass->flags, pfn, &flags, 1);
		flags &= FLAG(KSM) | FLAG(COMPOUND_HEAD) | FLAG(COMPOUND_TAIL);
		if (flags != FLAG(KSM)) {
			frames_add(&pass->frames, pfn);
			return err;
		}
		frames_add(&scan->merged, pfn);
	}
	if (scan->leave_out)
		scan->leave_out(scan, address);
	return 0;
}

/* Folios are aligned to their size, which leaves few places for a head. */
static int find_folio(struct pass *pass, uint64_t pfn, uint64_t flags)
{
	struct folio *folio = &pass->folio;
	int err = 0;

	*folio = (struct folio){ .head = pfn, .flags = flags };
	for (int order = 1; !err && (folio->flags & FLAG(COMPOUND_TAIL)) &&
			    order <= MAX_FOLIO_ORDER;
	     order++) {
		folio->head = pfn >> order << order;
		err = read_words(pass->flags, folio->head, &folio->flags, 1);
	}
	return err;
}

static bool is_trackable(const struct pass *pass, uint64_t flags)
{
	if (flags & FLAG(HUGE))
		return pass->scan->measurement->method == METHOD_DAMON;
	return flags & FLAG(LRU);
}

static int exchange(struct pass *pass, uint64_t word, uint64_t *bits)
{
	if (!pass->scan->exchange)
		return 0;
	return pass->scan->exchange(pass->scan, word, bits);
}

static void count(struct pass *pass, uint64_t pfn)
{
	const struct folio *folio = &pass->folio;
	struct page_counts *pages = pass->pages;

	pass->nr_visited++;
	if (folio->flags & FLAG(HUGE))
		pages->hugetlb++;
	if (!is_trackable(pass, folio->flags))
		return;
	pages->measured++;
	if (!folio->idle)
		pages->accessed++;
	if (folio->flags & FLAG(COMPOUND_HEAD))
		pages->in_large++;
	pages->largest = MAX(pages->largest, pfn - folio->head + 1);
}

/* For a folio whose head is not among our frames, or was not the last seen. */
static int visit_stray_tail(struct pass *pass, uint64_t pfn, uint64_t flags)
{
	struct folio *folio = &pass->folio;
	int err = find_folio(pass, pfn, flags);
	uint64_t bit = BIT_OF(folio->head), bits = bit;

	if (err || !is_trackable(pass, folio->flags))
		return err;
	err = exchange(pass, folio->head / WORD_BITS, &bits);
	folio->idle = bits & bit;
	return err;
}

static int visit_word(struct pass *pass, uint64_t word, uint64_t ours)
{
	uint64_t flags[WORD_BITS], heads = 0, idle;
	struct folio *folio = &pass->folio;
	int err = read_words(pass->flags, word * WORD_BITS, flags, WORD_BITS);

	for (int i = 0; i < WORD_BITS; i++)
		if (is_trackable(pass, flags[i]) &&
		    !(flags[i] & FLAG(COMPOUND_TAIL)))
			heads |= ours & BIT_OF(i);
	idle = heads;
	if (!err && heads)
		err = exchange(pass, word, &idle);

	for (int i = 0; !err && i < WORD_BITS; i++) {
		uint64_t pfn = word * WORD_BITS + i;

		if (!(ours & BIT_OF(i)))
			continue;
		if (!(flags[i] & FLAG(COMPOUND_TAIL)))
			*folio = (struct folio){ .head = pfn,
						 .flags = flags[i],
						 .idle = idle & BIT_OF(i) };
		else if (folio->last != pfn - 1)
			err = visit_stray_tail(pass, pfn, flags[i]);
		folio->last = pfn;
		count(pass, pfn);
	}
	return err;
}

static int visit_frames(struct pass *pass)
{
	for (size_t n = 0; n < pass->frames.nr_blocks; n++) {
		const uint64_t *words = pass->frames.blocks[n].words;

		for (size_t i = 0; words && i < BLOCK_WORDS; i++) {
			int err;

			if (!words[i])
				continue;
			err = visit_word(pass, n * BLOCK_WORDS + i, words[i]);
			if (err)
				return err;
			progress_show("going over the pages of pid %d: %.0f%%",
				      pass->scan->measurement->vm->pid,
				      100.0 * pass->nr_visited /
					      pass->pages->resident);
		}
	}
	return 0;
}

static char *run_pass(struct pass *pass)
{
	const struct measurement *measurement = pass->scan->measurement;
	int err;

	progress_show("finding the pages of pid %d", measurement->vm->pid);
	err = pagemap_walk(measurement->vm->pid, &measurement->ram,
			   WSS_PATIENCE_NS, gather_page, pass);
	if (err)
		return host_explain("its page map", -err);
	err = visit_frames(pass);
	if (err)
		return host_explain("the state of its pages", -err);
	return NULL;
}

void scan_run(struct scan *scan)
{
	struct measurement *measurement = scan->measurement;
	struct pass pass = { .scan = scan, .pages = &measurement->pages };

	measurement->pages = (struct page_counts){};
	pass.flags = host_open(O_RDONLY, KPAGEFLAGS);
	if (pass.flags < 0) {
		measurement->why = host_explain(KPAGEFLAGS, errno);
		return;
	}
	measurement->why = run_pass(&pass);
	frames_free(&pass.frames);
	close(pass.flags);
}

void scan_destroy(struct scan *scan)
{
	frames_free(&scan->merged);
}
