// SPDX-License-Identifier: GPL-2.0-only
/* Tells what backs a VM's RAM, without reading smaps, which would stall it. */
#include "cli/check/backing.h"

#include <stdio.h>
#include <string.h>

#include "cli/host/files.h"
#include "cli/util/text.h"

struct mapping {
	bool shared;
	uint64_t major, minor;
	const char *name;
};

const char *backing_name(enum backing_kind kind)
{
	static const char *const names[] = {
		[BACKING_ANON] = "anonymous",
		[BACKING_SHMEM] = "shared memory",
		[BACKING_HUGETLB] = "hugetlb",
		[BACKING_PRIVATE_FILE] = "private file",
		[BACKING_SHARED_FILE] = "shared file",
	};

	return names[kind];
}

static const char *skip_fields(const char *text, int nr)
{
	for (; nr; nr--) {
		text += strspn(text, " ");
		text += strcspn(text, " ");
	}
	return text + strspn(text, " ");
}

static bool parse_device(const char *text, int base, uint64_t *major,
			 uint64_t *minor)
{
	return text_number(text_after(text_number(text, base, major), ":"),
			   base, minor);
}

/* Returns the type of the file system that holds the mapping, or NULL. */
static char *find_file_system(pid_t pid, const struct mapping *mapping)
{
	AUTO_FREE char *mounts = host_read("/proc/%d/mountinfo", pid);
	char *rest = mounts;
	const char *line;

	while ((line = text_next_line(&rest))) {
		const char *type = text_after(strstr(line, " - "), " - ");
		uint64_t major, minor;

		if (type &&
		    parse_device(skip_fields(line, 2), 10, &major, &minor) &&
		    major == mapping->major && minor == mapping->minor)
			return xasprintf("%.*s", (int)strcspn(type, " "), type);
	}
	return NULL;
}

/* The kernel's own mounts, on which these are, are not listed anywhere. */
static bool is_nameless_shmem(const char *name)
{
	return text_after(name, "/memfd:") || text_after(name, "/SYSV") ||
	       text_after(name, "/dev/zero") || text_after(name, "[anon_shmem");
}

static enum backing_kind classify(pid_t pid, const struct mapping *mapping)
{
	AUTO_FREE char *type = NULL;

	if (text_after(mapping->name, "/anon_hugepage"))
		return BACKING_HUGETLB;
	if (mapping->shared && is_nameless_shmem(mapping->name))
		return BACKING_SHMEM;
	if (*mapping->name != '/')
		return BACKING_ANON;

	type = find_file_system(pid, mapping);
	if (text_equal(type, "hugetlbfs"))
		return BACKING_HUGETLB;
	if (!mapping->shared)
		return BACKING_PRIVATE_FILE;
	if (text_equal(type, "tmpfs") || text_equal(type, "ramfs"))
		return BACKING_SHMEM;
	/* A device, such as DAX, has no writeback. */
	if (text_equal(type, "devtmpfs"))
		return BACKING_UNKNOWN;
	return BACKING_SHARED_FILE;
}

struct backing backing_find(pid_t pid, char *maps, const struct ram *ram)
{
	struct backing backing = {};
	struct mapping largest = {};
	uint64_t most = 0;
	const char *line;

	while ((line = text_next_line(&maps))) {
		struct mapping mapping;
		struct range range;

		/* "START-END rw-p OFFSET MAJOR:MINOR INODE NAME" */
		if (!range_parse(line, &range) ||
		    ram_overlap(ram, range) <= most ||
		    !parse_device(skip_fields(line, 3), 16, &mapping.major,
				  &mapping.minor))
			continue;
		mapping.shared = text_after(skip_fields(line, 1), "rw-s");
		mapping.name = skip_fields(line, 5);
		largest = mapping;
		most = ram_overlap(ram, range);
	}
	if (most)
		backing.kind = classify(pid, &largest);
	if (backing.kind == BACKING_PRIVATE_FILE ||
	    backing.kind == BACKING_SHARED_FILE)
		backing.file = xstrdup(largest.name);
	return backing;
}
