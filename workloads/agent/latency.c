// SPDX-License-Identifier: GPL-2.0-only
/* The read-latency probe. docs/workloads.md states its pacing. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "runner/guest/hist.h"
#include "workloads/agent/agent.h"

#define PROBE_PAGES 4096
#define PAGE_WORDS 512
#define READS_PER_TICK 32
#define STRIDE 1567 /* odd, so that it visits every page */

static volatile uint64_t (*pages)[PAGE_WORDS];
static unsigned int next_page;
static uint64_t wrong_words;
static struct hist hist;

static uint64_t word_of(unsigned int page, unsigned int word)
{
	return (page * PAGE_WORDS + word + 1) * 0x9e3779b97f4a7c15ULL;
}

static void read_pages(void)
{
	for (int i = 0; i < READS_PER_TICK; i++) {
		unsigned int page = next_page;
		uint64_t start = now_ns(), value = pages[page][0];

		hist_add(&hist, now_ns() - start);
		wrong_words += value != word_of(page, 0);
		next_page = (page + STRIDE) % PROBE_PAGES;
	}
}

static struct pacer pacer = { .tick = read_pages };

static void check_pages(void)
{
	for (unsigned int page = 0; page < PROBE_PAGES; page++) {
		for (unsigned int word = 0; word < PAGE_WORDS; word++)
			wrong_words += pages[page][word] != word_of(page, word);
	}
}

static int fill_pages(void)
{
	pages = map_memory(PROBE_PAGES * sizeof(*pages));
	if (!pages)
		return -ENOMEM;
	for (unsigned int page = 0; page < PROBE_PAGES; page++) {
		for (unsigned int word = 0; word < PAGE_WORDS; word++)
			pages[page][word] = word_of(page, word);
	}
	return 0;
}

/* Checking every page first also maps it, whatever the host did before. */
int probe_start(char **args)
{
	(void)args;
	pacer_stop(&pacer);
	if (!pages && fill_pages())
		return -ENOMEM;
	check_pages();
	memset(&hist, 0, sizeof(hist));
	return pacer_start(&pacer);
}

/* Leaves the printing and checking to probe_stop(). */
int probe_pause(char **args)
{
	(void)args;
	pacer_stop(&pacer);
	return 0;
}

/* With an argument, prints "probe MAX BUCKET:COUNT...". */
int probe_stop(char **args)
{
	if (!pages)
		return fail(EINVAL, "the probe was not started");
	pacer_stop(&pacer);
	if (args[0]) {
		printf("probe %" PRIu64, hist.max);
		for (unsigned int i = 0; i < HIST_BUCKETS; i++) {
			if (hist.buckets[i])
				printf(" %u:%" PRIu64, i, hist.buckets[i]);
		}
		putchar('\n');
	}
	check_pages();
	if (wrong_words)
		return fail(EIO, "the probe read %" PRIu64 " wrong words",
			    wrong_words);
	return 0;
}
