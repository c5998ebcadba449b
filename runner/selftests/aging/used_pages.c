// SPDX-License-Identifier: GPL-2.0-only
#include "runner/selftests/aging/used_pages.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "runner/host/idle.h"
#include "runner/host/pagemap.h"
#include "runner/measure/debugfs.h"

#define HOOK "age_batch"

const char *const probe_names[] = {
	[PROBE_BATCH] = "batch",
	[PROBE_IDLE] = "idle",
	NULL,
};

const char *probe_lack(enum probe probe, const struct vm *vm)
{
	if (probe == PROBE_BATCH && !hook_exists(vm, HOOK))
		return "needs root and the test hooks of CONFIG_KVM_PROVE_STAGE2";
	if (probe == PROBE_IDLE && !idle_usable())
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

	if (!err)
		err = debugfs_read(vm, HOOK, text, sizeof(text));
	if (err)
		return fail_errno(-err, "cannot use the hook " HOOK);
	*young = strtoull(text, NULL, 16);
	return 0;
}

static int age_by_idle(const void *hva, uint64_t candidates,
		       enum probe_action action, uint64_t *young)
{
	uint64_t entries[WORD_PAGES];
	int fd, err = pagemap_read(hva, WORD_PAGES, entries);

	if (err)
		return err;
	fd = idle_open();
	if (fd < 0)
		return fd;
	for (int i = 0; i < WORD_PAGES; i++) {
		uint64_t bit = 1ULL << i, pfn = entries[i] & PAGEMAP_PFN;
		bool idle;

		if (!(candidates & bit) || !(entries[i] & PAGEMAP_PRESENT))
			continue;
		err = idle_test(fd, pfn, &idle);
		if (!err && action == PROBE_CLEAR)
			err = idle_mark(fd, pfn);
		if (err)
			break;
		if (!idle)
			*young |= bit;
	}
	close(fd);
	return err;
}

int probe_age(enum probe probe, const struct vm *vm, const void *hva,
	      uint64_t candidates, enum probe_action action, uint64_t *young)
{
	*young = 0;
	if (probe == PROBE_BATCH)
		return age_by_hook(vm, hva, candidates, action, young);
	return age_by_idle(hva, candidates, action, young);
}
