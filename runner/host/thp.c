// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/thp.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/harness/host_wide.h"
#include "runner/harness/undo.h"
#include "runner/host/knob.h"

#define FOLIO_DIR THP_DIR "/hugepages-%" PRIu64 "kB"
#define MIN_FREE "/proc/sys/vm/min_free_kbytes"

uint64_t host_huge_page_size(void)
{
	uint64_t size, page_size = host_page_size();

	if (!knob_read_u64(THP_DIR "/hpage_pmd_size", &size))
		return size;
	return page_size / sizeof(uint64_t) * page_size;
}

/* Anonymous memory calls the policy "madvise", and shared memory "advise". */
static bool honours_advice(const char *path)
{
	return knob_contains(path, "[always]") ||
	       knob_contains(path, "[madvise]") ||
	       knob_contains(path, "[advise]");
}

int thp_check_available(void)
{
	if (honours_advice(THP_DIR "/enabled"))
		return 0;
	fail(ENOTSUP,
	     "backing thp is not available: transparent huge pages are off");
	hint("echo madvise > " THP_DIR "/enabled");
	return -ENOTSUP;
}

static int note_min_free(const char *original, const char *value)
{
	int err = undo_begin(JOURNAL_SETTING, MIN_FREE, original);

	if (err)
		return err;
	undo_commit(value);
	return 0;
}

/*
 * A write to a policy raises min_free_kbytes to what khugepaged likes, and so
 * does the write that undoes it. Journal min_free_kbytes first, so that it is
 * put back last. Once it has moved, journal no value for it, so that it is put
 * back whatever it holds by then.
 */
static int set_policy(const char *path, const char *policy)
{
	static bool moved;
	char before[24], after[24];
	int err = host_wide_check_path(path);

	if (err)
		return err;
	err = knob_read(MIN_FREE, before, sizeof(before));
	if (err)
		return fail_errno(-err, "cannot read " MIN_FREE);
	err = note_min_free(before, JOURNAL_NO_VALUE);
	if (err)
		return err;
	err = knob_set(path, "%s", policy);
	if (err)
		return err;

	knob_read(MIN_FREE, after, sizeof(after));
	if (strcmp(before, after) != 0)
		moved = true;
	if (moved)
		return 0;
	return note_min_free(before, after);
}

static bool enable(const char *path, const char *policy)
{
	if (honours_advice(path))
		return true;
	if (access(path, W_OK))
		return false;
	return set_policy(path, policy) == 0;
}

bool thp_enable_anon(void)
{
	return enable(THP_DIR "/enabled", "madvise");
}

bool thp_enable_shmem(void)
{
	return enable(THP_DIR "/shmem_enabled", "advise");
}

bool thp_enable_folios(uint64_t folio_size)
{
	char path[128];

	snprintf(path, sizeof(path), FOLIO_DIR "/enabled", to_kib(folio_size));
	return enable(path, "madvise");
}

int thp_set_folio_policy(uint64_t folio_size, const char *policy)
{
	char path[128];

	snprintf(path, sizeof(path), FOLIO_DIR "/enabled", to_kib(folio_size));
	return set_policy(path, policy);
}

int thp_read_folio_stat(uint64_t folio_size, const char *name, uint64_t *value)
{
	char path[128];
	int err;

	snprintf(path, sizeof(path), FOLIO_DIR "/stats/%s", to_kib(folio_size),
		 name);
	err = knob_read_u64(path, value);
	if (err)
		return fail_errno(-err, "cannot read %s", path);
	return 0;
}

/* The size on a line of smaps if that line has @key, and otherwise 0. */
static uint64_t smaps_bytes(const char *line, const char *key)
{
	if (strncmp(line, key, strlen(key)) != 0)
		return 0;
	return strtoull(line + strlen(key), NULL, 10) * KIB;
}

int thp_mapped_bytes(const void *hva, uint64_t size, uint64_t *bytes)
{
	FILE *file = fopen("/proc/self/smaps", "re");
	bool inside = false;
	size_t line_size = 0;
	char *line = NULL;

	*bytes = 0;
	if (!file)
		return fail_errno(errno, "cannot open /proc/self/smaps");
	while (getline(&line, &line_size, file) > 0) {
		char *end;
		uint64_t start = strtoull(line, &end, 16);

		if (*end == '-')
			inside = start - (uintptr_t)hva < size;
		else if (inside)
			*bytes += smaps_bytes(line, "AnonHugePages:") +
				  smaps_bytes(line, "ShmemPmdMapped:");
	}
	free(line);
	fclose(file);
	return 0;
}
