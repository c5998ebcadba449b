// SPDX-License-Identifier: GPL-2.0-only
/* What a monitor's command line says about its VM. */
#include <stdlib.h>
#include <string.h>

#include "cli/host/vmm.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

/* The value of -@name or --@name, in the next argument or after '='. */
static const char *find_option(const char *cmdline, size_t size,
			       const char *name)
{
	const char *end = cmdline + size, *value = NULL;

	for (const char *arg = cmdline; arg < end; arg += strlen(arg) + 1) {
		const char *rest = text_after(
			text_after(arg, "--") ?: text_after(arg, "-"), name);

		if (rest && *rest == '=')
			value = rest + 1;
		else if (rest && !*rest && rest + 1 < end)
			value = rest + 1;
	}
	return value;
}

/* In "first,key=value,...", where ",," is a comma: @key's value, or the first. */
static char *find_property(const char *list, const char *key)
{
	AUTO_FREE char *item = xmalloc(strlen(list) + 1);
	char *found = NULL;

	for (bool first = true; *list; first = false) {
		const char *value;
		char *out = item;

		for (; *list && (*list != ',' || *++list == ','); list++)
			*out++ = *list;
		*out = '\0';

		value = text_after(text_after(item, key), "=");
		if (value || (first && !strchr(item, '='))) {
			free(found);
			found = xstrdup(value ?: item);
		}
	}
	return found;
}

/* /run/web.sock and /run/web/api.sock both mean "web". */
static char *name_from_socket(const char *list)
{
	static const char *const generic[] = {
		"api", "ch",	      "clh",	"clh-api", "cloud-hypervisor",
		"fc",  "firecracker", "socket",
	};
	AUTO_FREE char *path = find_property(list, "path");
	char *file = path ? basename(path) : NULL;

	if (!file)
		return NULL;
	if (text_ends_with(file, ".sock") || text_ends_with(file, ".socket"))
		*strrchr(file, '.') = '\0';

	for (size_t i = 0; file > path && i < ARRAY_SIZE(generic); i++) {
		if (!strcmp(file, generic[i])) {
			file[-1] = '\0';
			return xstrdup(basename(path));
		}
	}
	return xstrdup(file);
}

const char *vmm_kind(const char *cmdline, size_t size)
{
	const char *program = basename(cmdline);

	if (text_after(program, "firecracker"))
		return "firecracker";
	if (text_after(program, "cloud-hypervisor"))
		return "cloud-hypervisor";
	if (!text_after(program, "qemu-system-") &&
	    strcmp(program, "qemu-kvm") && strcmp(program, "kvm"))
		return NULL;
	if (find_option(cmdline, size, "id"))
		return "proxmox";
	return text_after(find_option(cmdline, size, "name"), "guest=") ?
		       "libvirt" :
		       "qemu";
}

const char *vmm_kind_named(const char *name)
{
	static const char *const kinds[] = {
		"cloud-hypervisor", "firecracker", "libvirt", "proxmox", "qemu",
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (text_equal(name, kinds[i]))
			return kinds[i];
	return NULL;
}

bool vmm_is_qemu(const char *kind)
{
	return text_equal(kind, "qemu") || text_equal(kind, "libvirt") ||
	       text_equal(kind, "proxmox");
}

bool vmm_has_comm(const char *comm)
{
	/* The kernel keeps 15 bytes. libvirt can have QEMU take "qemu:NAME". */
	return vmm_kind(comm, 0) || text_equal(comm, "cloud-hyperviso") ||
	       text_after(comm, "qemu:");
}

char *vmm_vm_name(const char *cmdline, size_t size)
{
	const char *list = find_option(cmdline, size, "name");
	const char *id = find_option(cmdline, size, "id");
	const char *socket = find_option(cmdline, size, "api-socket") ?:
				     find_option(cmdline, size, "api-sock");
	char *name = list ? find_property(list, "guest") : NULL;

	if (!name && id)
		name = xstrdup(id);
	if (!name && socket)
		name = name_from_socket(socket);
	if (name && !*name) {
		free(name);
		return NULL;
	}
	return name;
}
