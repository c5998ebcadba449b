// SPDX-License-Identifier: GPL-2.0-only
/*
 * Memory that is rewritten slowly and whose content is always known, so that a
 * write which the host loses is found however long ago that was. stress-ng
 * would have overwritten it. Neighbouring pages start alike, for KSM to merge.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "workloads/agent/agent.h"

#define PAGE_WORDS 512
#define PAGES_ALIKE 4
#define WRITES_PER_TICK 4

static uint64_t (*pages)[PAGE_WORDS];
static uint32_t *generations;
static uint64_t nr_pages, wrong_pages;

static uint64_t word_of(uint64_t page, unsigned int word)
{
	uint64_t group = page / PAGES_ALIKE, generation = generations[page];

	return (group * PAGE_WORDS + word + 1) * 0x9e3779b97f4a7c15ULL +
	       generation;
}

static void write_page(uint64_t page)
{
	for (unsigned int word = 0; word < PAGE_WORDS; word++)
		pages[page][word] = word_of(page, word);
}

static void check_page(uint64_t page)
{
	for (unsigned int word = 0; word < PAGE_WORDS; word++) {
		if (pages[page][word] != word_of(page, word)) {
			wrong_pages++;
			return;
		}
	}
}

static void rewrite_pages(void)
{
	for (int i = 0; i < WRITES_PER_TICK; i++) {
		uint64_t page = random() % nr_pages;

		check_page(page);
		generations[page]++;
		write_page(page);
	}
}

static struct pacer pacer = { .tick = rewrite_pages };

/* BYTES */
int ledger_fill(char **args)
{
	nr_pages = strtoull(args[0], NULL, 10) / sizeof(*pages);
	pages = map_memory(nr_pages * sizeof(*pages));
	generations = map_memory(nr_pages * sizeof(*generations));
	if (!pages || !generations)
		return -ENOMEM;
	for (uint64_t page = 0; page < nr_pages; page++)
		write_page(page);
	return 0;
}

/* BYTES: fill it, and go on rewriting it. */
int ledger_start(char **args)
{
	int err = ledger_fill(args);

	if (err)
		return err;
	return pacer_start(&pacer);
}

static int ledger_pause(void)
{
	if (!pages)
		return fail(EINVAL, "there is no ledger");
	pacer_stop(&pacer);
	return 0;
}

/* As if the host had lost the last write to a page. */
int ledger_damage(char **args)
{
	int err = ledger_pause();

	(void)args;
	if (err)
		return err;
	generations[nr_pages / 2]++;
	return 0;
}

int ledger_verify(char **args)
{
	int err = ledger_pause();

	(void)args;
	if (err)
		return err;
	for (uint64_t page = 0; page < nr_pages; page++)
		check_page(page);
	if (wrong_pages)
		return fail(EIO, "wrong pages in the ledger: %" PRIu64,
			    wrong_pages);
	return 0;
}
