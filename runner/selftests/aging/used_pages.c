// SPDX-License-Identifier: GPL-2.0-only
#include "runner/selftests/aging/used_pages.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "runner/measure/debugfs.h"
#include "runner/host/pagemap.h"

#define HOOK "age_batch"
#define IDLE_BITMAP "/sys/kernel/mm/page_idle/bitmap"

const char *const probe_names[] = {
	[PROBE_BATCH] = "batch",
	[PROBE_IDLE] = "idle",
	NULL,
};

const char *probe_lack(enum probe probe, const struct vm *vm)
{
	char text[32];

	if (probe == PROBE_BATCH && debugfs_read(vm, HOOK, text, sizeof(text)))
		return "needs root and the test hooks of CONFIG_KVM_PROVE_STAGE2";
	if (probe == PROBE_IDLE && access(IDLE_BITMAP, R_OK | W_OK))
		return "needs root and CONFIG_IDLE_PAGE_TRACKING";
	return NULL;
}

static int age_by_hook(const struct vm *vm, const void *hva,
		       uint64_t candidates, enum probe_action action,
		       uint64_t *young)
{
	char text[32];
	int err = debugfs_write(vm, HOOK, "%" PRIxPTR " %" PRIx64 " %d",
				(uintptr_t)hva, candidates,
				action == PROBE_CLEAR);

	err = err ?: debugfs_read(vm, HOOK, text, sizeof(text));
	if (err)
		return fail_errno(-err, "cannot use the hook " HOOK);
	*young = strtoull(text, NULL, 16);
	return 0;
}

/*
 * Reading the bitmap moves the accessed bits into the idle flags, where they
 * stay until the page is marked idle again. Returns whether it is young.
 */
static int age_frame(int fd, uint64_t pfn, enum probe_action action)
{
	uint64_t idle, bit = 1ULL << (pfn % 64);
	off_t offset = (off_t)(pfn / 64 * sizeof(idle));

	if (pread(fd, &idle, sizeof(idle), offset) != sizeof(idle) ||
	    (action == PROBE_CLEAR &&
	     pwrite(fd, &bit, sizeof(bit), offset) != sizeof(bit)))
		return fail_errno(errno, "cannot use " IDLE_BITMAP);
	return !(idle & bit);
}

static int age_by_idle(const void *hva, uint64_t candidates,
		       enum probe_action action, uint64_t *young)
{
	uint64_t entries[WORD_PAGES];
	int fd, ret = pagemap_read(hva, WORD_PAGES, entries);

	if (ret)
		return ret;
	fd = open(IDLE_BITMAP, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return fail_errno(errno, "cannot open " IDLE_BITMAP);
	for (int i = 0; ret >= 0 && i < WORD_PAGES; i++) {
		if (!(candidates >> i & 1) || !(entries[i] & PAGEMAP_PRESENT))
			continue;
		ret = age_frame(fd, entries[i] & PAGEMAP_PFN, action);
		if (ret > 0)
			*young |= 1ULL << i;
	}
	close(fd);
	return ret < 0 ? ret : 0;
}

int probe_age(enum probe probe, const struct vm *vm, const void *hva,
	      uint64_t candidates, enum probe_action action, uint64_t *young)
{
	*young = 0;
	if (probe == PROBE_BATCH)
		return age_by_hook(vm, hva, candidates, action, young);
	return age_by_idle(hva, candidates, action, young);
}
