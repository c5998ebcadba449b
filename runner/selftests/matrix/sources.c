// SPDX-License-Identifier: GPL-2.0-only
/* The backings of the matrix. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "runner/host/ksm.h"
#include "runner/host/page_flags.h"
#include "runner/host/pagemap.h"
#include "runner/selftests/matrix/matrix.h"

/* The memory, a copy for each of two children, and one being made. */
#define NR_HUGETLB (4 * NR_UNITS)

static uint64_t first_value(struct trial *trial, struct probe *probe)
{
	probe->value = page_stamp(probe->offset, ++trial->bench->generation);
	probe->original = probe->value;
	return probe->value;
}

static volatile uint64_t *twin_word(struct trial *trial, struct probe *probe)
{
	return (volatile void *)(trial->twin.hva + probe->offset);
}

int source_open_twin(struct trial *trial)
{
	return memory_map_at(&trial->twin, trial->memory.kind, NULL,
			     trial->bench->twin.hva, trial->memory.size);
}

void source_copy_to_twin(struct trial *trial)
{
	for_each_probe(probe, trial) {
		probe->original = probe->value;
		*twin_word(trial, probe) = probe->value;
	}
}

static int fill_memory(struct trial *trial)
{
	for_each_probe(probe, trial)
		*probe_word(trial, probe) = first_value(trial, probe);
	return 0;
}

static int fill_file(struct trial *trial)
{
	for_each_probe(probe, trial) {
		uint64_t value = first_value(trial, probe);

		if (pwrite(trial->memory.fd, &value, sizeof(value),
			   (off_t)probe->offset) != sizeof(value))
			return fail_errno(errno, "cannot fill a file");
		(void)*probe_word(trial, probe);
	}
	return 0;
}

static int fill_zero(struct trial *trial)
{
	for_each_probe(probe, trial)
		(void)*probe_word(trial, probe);
	return source_open_twin(trial);
}

static int fill_merged(struct trial *trial)
{
	int err;

	err = fill_memory(trial);
	if (err)
		return err;
	err = source_open_twin(trial);
	if (err)
		return err;
	source_copy_to_twin(trial);
	err = ksm_offer(trial->memory.hva, trial->memory.size);
	if (err)
		return err;
	err = ksm_offer(trial->twin.hva, trial->twin.size);
	if (err)
		return err;
	return ksm_merge();
}

static int fill_forked(struct trial *trial)
{
	int err;

	err = fill_memory(trial);
	if (err)
		return err;
	return child_start(&trial->sharer);
}

/* clang-format off */
#define PRIVATE(store, pages) { STORE_##store, PAGES_##pages, .shared = false }
#define SHARED(store, pages) { STORE_##store, PAGES_##pages, .shared = true }

const struct source sources[] = {
	{ "anon",	    PRIVATE(ANON, SMALL),   false, PAGE_FLAG(ANON),	    fill_memory },
	{ "thp",	    PRIVATE(ANON, THP),	    false, PAGE_FLAG(THP),	    fill_memory },
	{ "mthp",	    PRIVATE(ANON, MTHP),    false, PAGE_FLAG(THP),	    fill_memory },
	{ "memfd",	    SHARED(MEMFD, SMALL),   false, PAGE_FLAG(SWAPBACKED), fill_memory },
	{ "memfd_thp",	    SHARED(MEMFD, THP),	    false, PAGE_FLAG(THP),	    fill_memory },
	{ "memfd_private",  PRIVATE(MEMFD, SMALL),  true,  PAGE_FLAG(SWAPBACKED), fill_file },
	{ "file",	    SHARED(FILE, SMALL),    false, PAGE_FLAG(MMAP),	    fill_memory },
	{ "file_private",   PRIVATE(FILE, SMALL),   true,  PAGE_FLAG(MMAP),	    fill_file },
	{ "hugetlb",	    PRIVATE(ANON, HUGETLB), false, PAGE_FLAG(HUGE),	    fill_memory },
	{ "hugetlb_shared", SHARED(MEMFD, HUGETLB), false, PAGE_FLAG(HUGE),	    fill_memory },
	{ "zero",	    PRIVATE(ANON, SMALL),   true,  PAGE_FLAG(ZERO_PAGE), fill_zero },
	{ "zero_thp",	    PRIVATE(ANON, THP),	    true,  PAGE_FLAG(ZERO_PAGE) | PAGE_FLAG(THP), fill_zero },
	{ "ksm",	    PRIVATE(ANON, SMALL),   true,  PAGE_FLAG(KSM),	    fill_merged },
	{ "forked",	    PRIVATE(ANON, SMALL),   true,  PAGE_FLAG(ANON),	    fill_forked },
	{ "forked_thp",	    PRIVATE(ANON, THP),	    true,  PAGE_FLAG(THP),	    fill_forked },
	{}
};
/* clang-format on */

const char *source_enable(const struct source *source, const char *dir)
{
	if (source->fill == fill_merged && !ksm_usable())
		return "cannot control KSM";
	return memory_enable(source->kind, dir, NR_HUGETLB);
}

/* Only root may ask, and so for others the backing goes unverified. */
static int source_verify(struct trial *trial)
{
	uint64_t entry = 0, flags = 0, wanted = trial->source->page_flags;
	int err;

	if (!page_flags_usable())
		return 0;
	err = pagemap_read(trial->memory.hva, 1, &entry);
	if (!err)
		err = page_flags_read(entry & PAGEMAP_PFN, &flags);
	if (err || (flags & wanted) == wanted)
		return err;
	return trial_fail(trial,
			  "the backing has page flags %#" PRIx64
			  ", not %#" PRIx64,
			  flags, wanted);
}

int source_open(struct trial *trial)
{
	int err;

	err = trial->source->fill(trial);
	if (err)
		return err;
	return source_verify(trial);
}
