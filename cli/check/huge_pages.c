// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ways in which a guest comes by huge pages. Sizes below a PMD's do not
 * count, as KVM maps those with small entries.
 */
#include "cli/check/huge_pages.h"

#include <errno.h>
#include <inttypes.h>
#include <mntent.h>
#include <stdlib.h>

#include "cli/check/guests.h"
#include "cli/host/files.h"
#include "cli/util/text.h"

#define HUGETLB_DIR "/sys/kernel/mm/hugepages"
#define MOUNTS "/proc/self/mounts"

/* The evidence, if @mode in the file @name of THP_DIR turns huge pages on. */
static char *mode_reason(const char *name, const char *mode)
{
	if (!mode || text_equal(mode, "never") || text_equal(mode, "inherit"))
		return NULL;
	return xasprintf("transparent_hugepage/%s is %s", name, mode);
}

/* Reads the PMD size's own setting, and gives its *@name in THP_DIR. */
static char *pmd_mode(struct finding *finding, const char *file, char **name)
{
	uint64_t kib = setting_number(finding, THP_DIR "/hpage_pmd_size") >> 10;
	AUTO_FREE char *path = NULL;

	*name = xasprintf("hugepages-%" PRIu64 "kB/%s", kib, file);
	path = xasprintf(THP_DIR "/%s", *name);
	return setting_mode(finding, path);
}

/* Huge pages that exist stay after the setting is turned off. */
static char *mapped_reason(struct finding *finding, const char *key)
{
	uint64_t kib = meminfo_kib(finding, key);

	if (!kib)
		return NULL;
	return xasprintf("%s is %" PRIu64 " MiB", key, kib >> 10);
}

char *huge_anon_reason(struct finding *finding)
{
	AUTO_FREE char *name = NULL;
	AUTO_FREE char *own = pmd_mode(finding, "enabled", &name);
	AUTO_FREE char *global = setting_mode(finding, THP_DIR "/enabled");
	char *reason;

	if (own && !text_equal(own, "inherit"))
		reason = mode_reason(name, own);
	else
		reason = mode_reason("enabled", global);
	if (reason)
		return reason;
	return mapped_reason(finding, "AnonHugePages");
}

static char *tmpfs_reason(struct finding *finding)
{
	FILE *mounts = host_fopen(MOUNTS);
	struct mntent *mount;
	char *reason = NULL;

	if (!mounts) {
		doubt_unreadable(finding, MOUNTS);
		return NULL;
	}
	/* The kernel shows the option only if it is not "never". */
	while (!reason && (mount = getmntent(mounts)))
		if (text_equal(mount->mnt_type, "tmpfs") &&
		    hasmntopt(mount, "huge"))
			reason = xasprintf("%s is mounted with huge pages",
					   mount->mnt_dir);
	fclose(mounts);
	return reason;
}

/* A memfd follows the global setting, and shared anonymous memory its size's. */
char *huge_shmem_reason(struct finding *finding)
{
	AUTO_FREE char *name = NULL;
	AUTO_FREE char *own = pmd_mode(finding, "shmem_enabled", &name);
	AUTO_FREE char *global =
		setting_mode(finding, THP_DIR "/shmem_enabled");
	char *reason = NULL;

	if (!text_equal(global, "deny")) {
		reason = mode_reason("shmem_enabled", global);
		if (!reason)
			reason = mode_reason(name, own);
		if (!reason)
			reason = tmpfs_reason(finding);
	}
	if (reason)
		return reason;
	return mapped_reason(finding, "ShmemPmdMapped");
}

/* No setting governs these, and most of them are programs' text. */
char *huge_file_reason(struct finding *finding)
{
	AUTO_FREE char *mapped = mapped_reason(finding, "FilePmdMapped");

	if (!mapped || !guests_map_files())
		return NULL;
	return xasprintf("a VM's RAM is a file, and %s", mapped);
}

static bool pool_has(struct finding *finding, const char *pool,
		     const char *file)
{
	AUTO_FREE char *path = xasprintf(HUGETLB_DIR "/%s/%s", pool, file);

	return setting_number(finding, path);
}

char *hugetlb_reason(struct finding *finding)
{
	DIR *pools = host_opendir(HUGETLB_DIR);
	struct dirent *pool;
	char *reason = NULL;

	if (!pools) {
		if (errno != ENOENT)
			doubt_unreadable(finding, HUGETLB_DIR);
		return NULL;
	}
	while (!reason && (pool = readdir(pools))) {
		const char *size = text_after(pool->d_name, "hugepages-");

		if (size && (pool_has(finding, pool->d_name, "nr_hugepages") ||
			     pool_has(finding, pool->d_name,
				      "nr_overcommit_hugepages")))
			reason = xasprintf(
				"there is a hugetlb pool of %s pages", size);
	}
	closedir(pools);
	return reason;
}
