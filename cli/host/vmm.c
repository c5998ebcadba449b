// SPDX-License-Identifier: GPL-2.0-only
/* What a VMM's command line says about its VM. */
#include <limits.h>
#include <string.h>

#include "cli/host/vmm.h"
#include "cli/util/text.h"
#include "cli/util/util.h"
#include "lib/vm_process.h"

static bool is_qemu_program(const char *program)
{
	return text_after(program, "qemu-system-") ||
	       text_equal(program, "qemu-kvm") || text_equal(program, "kvm");
}

const char *vmm_kind(const char *cmdline, size_t size)
{
	const char *program = basename(cmdline);

	if (text_after(program, "firecracker"))
		return "firecracker";
	if (text_after(program, "cloud-hypervisor"))
		return "cloud-hypervisor";
	if (!is_qemu_program(program))
		return NULL;
	if (cmdline_option(cmdline, size, "id"))
		return "proxmox";
	if (text_after(cmdline_option(cmdline, size, "name"), "guest="))
		return "libvirt";
	return "qemu";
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

unsigned int vmm_proxmox_id(const char *cmdline, size_t size)
{
	uint64_t id = 0;

	if (text_equal(vmm_kind(cmdline, size), "proxmox"))
		text_number(cmdline_option(cmdline, size, "id"), 10, &id);
	return id <= INT_MAX ? id : 0;
}

char *vmm_vm_name(const char *cmdline, size_t size)
{
	char name[VM_NAME_SIZE];

	if (!cmdline_vm_name(cmdline, size, name))
		return NULL;
	return xstrdup(name);
}
