// SPDX-License-Identifier: GPL-2.0-only
#include "lib/vm_process.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define VM_LINK "anon_inode:kvm-vm"

/* Returns as fds_hold_vm() does. A descriptor that has closed is no VM's. */
static int is_vm_fd(DIR *fds, const char *fd)
{
	char target[sizeof(VM_LINK) + 1] = "";

	if (readlinkat(dirfd(fds), fd, target, sizeof(VM_LINK)) >= 0)
		return !strcmp(target, VM_LINK);
	if (errno == EACCES || errno == EPERM)
		return -errno;
	return 0;
}

int fds_hold_vm(DIR *fds, const char *likely_fd)
{
	const struct dirent *entry;

	if (likely_fd && is_vm_fd(fds, likely_fd) > 0)
		return 1;
	while ((entry = readdir(fds))) {
		int ret = is_vm_fd(fds, entry->d_name);

		if (ret)
			return ret;
	}
	return 0;
}

const char *cmdline_option(const char *cmdline, size_t size, const char *name)
{
	const char *end = cmdline + size, *value = NULL;
	size_t len = strlen(name);

	for (const char *arg = cmdline; arg < end; arg += strlen(arg) + 1) {
		size_t nr_dashes = strspn(arg, "-");
		const char *after;

		if (nr_dashes != 1 && nr_dashes != 2)
			continue;
		if (strncmp(arg + nr_dashes, name, len) != 0)
			continue;
		after = arg + nr_dashes + len;
		if (*after == '=' || (*after == '\0' && after + 1 < end))
			value = after + 1;
	}
	return value;
}

/*
 * Copy the first item of @list, cut to fit, and return the rest of the list. A
 * comma ends an item, and two commas stand for one.
 */
static const char *take_item(const char *list, char *item, size_t size)
{
	size_t len = 0;

	for (; *list; list++) {
		if (*list == ',') {
			list++;
			if (*list != ',')
				break;
		}
		if (len + 1 < size)
			item[len++] = *list;
	}
	item[len] = '\0';
	return list;
}

/*
 * The last value of @key in "key=value,...". The first item may leave its key
 * out. Returns false if there is no value.
 */
static bool find_property(const char *list, const char *key, char *value,
			  size_t size)
{
	size_t len = strlen(key);
	bool found = false;

	for (bool first = true; *list; first = false) {
		char item[PATH_MAX];
		const char *match;

		list = take_item(list, item, sizeof(item));
		if (!strncmp(item, key, len) && item[len] == '=')
			match = item + len + 1;
		else if (first && !strchr(item, '='))
			match = item;
		else
			continue;
		snprintf(value, size, "%.*s", (int)size - 1, match);
		found = true;
	}
	return found;
}

static void set_name(char name[static VM_NAME_SIZE], const char *text)
{
	snprintf(name, VM_NAME_SIZE, "%.*s", VM_NAME_SIZE - 1, text);
}

/* Whether the name of a socket, or of its directory, is one that any VM may have. */
static bool is_generic(const char *file)
{
	static const char *const generic[] = {
		"api", "ch",	      "clh",	"clh-api", "cloud-hypervisor",
		"fc",  "firecracker", "socket", "run",	   "tmp",
		".",   NULL,
	};

	for (size_t i = 0; generic[i]; i++) {
		if (!strcmp(file, generic[i]))
			return true;
	}
	return false;
}

/* /run/web.sock and /run/web/api.sock both mean "web"; /tmp/api.sock, nothing. */
static void name_from_socket(const char *list, char name[static VM_NAME_SIZE])
{
	char path[PATH_MAX], *file, *suffix;

	if (!find_property(list, "path", path, sizeof(path)))
		return;
	file = basename(path);
	suffix = strrchr(file, '.');
	if (suffix && (!strcmp(suffix, ".sock") || !strcmp(suffix, ".socket")))
		*suffix = '\0';

	if (file != path && is_generic(file)) {
		*strrchr(path, '/') = '\0';
		file = basename(path);
	}
	if (!is_generic(file))
		set_name(name, file);
}

bool cmdline_vm_name(const char *cmdline, size_t size,
		     char name[static VM_NAME_SIZE])
{
	const char *list = cmdline_option(cmdline, size, "name");
	const char *id = cmdline_option(cmdline, size, "id");
	const char *socket = cmdline_option(cmdline, size, "api-socket");

	if (!socket)
		socket = cmdline_option(cmdline, size, "api-sock");

	name[0] = '\0';
	if (list && find_property(list, "guest", name, VM_NAME_SIZE))
		return name[0] != '\0';
	if (id)
		set_name(name, id);
	else if (socket)
		name_from_socket(socket, name);
	return name[0] != '\0';
}
