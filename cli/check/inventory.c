// SPDX-License-Identifier: GPL-2.0-only
/* What check knows of the running VMs. */
#include "cli/check/inventory.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/check/cgroup.h"
#include "cli/check/finding.h"
#include "cli/host/files.h"
#include "cli/host/pagemap.h"
#include "cli/host/vmm.h"
#include "cli/util/text.h"
#include "cli/watch/threads.h"

#define PAGEMAP_PATIENCE_NS NSEC_PER_SEC

#define note(guest, ...) append(&(guest)->notes, "; ", __VA_ARGS__)

static double status_bytes(const struct guest *guest, const char *key)
{
	return field_kib(guest->status, key) * 1024.0;
}

/* The caller stops @maps later, so that the waits for stuck VMMs do not add up. */
static void read_ram(struct guest *guest, struct peek *maps)
{
	int err = peek_file(maps, guest->vm->pid, "maps");
	AUTO_FREE char *text = NULL;

	if (err) {
		text = host_explain("its memory map", -err);
		note(guest, "%s", text);
		return;
	}
	text = xstrdup(maps->text);
	ram_parse(&guest->ram, text, vmm_is_qemu(guest->vm->vmm));
	guest->backing = backing_find(guest->vm->pid, maps->text, &guest->ram);
	peek_stop(maps);
	if (!guest->ram.nr) {
		note(guest, "no mapping looks like guest RAM");
		return;
	}
	guest->ram_bytes = ram_size(&guest->ram);
	/* A memfd's name does not tell. */
	if (guest->backing.kind == BACKING_SHMEM &&
	    status_bytes(guest, "HugetlbPages") >
		    status_bytes(guest, "RssShmem"))
		guest->backing.kind = BACKING_HUGETLB;
}

static void add_vcpu(struct guest *guest, const char *group)
{
	json_array_append_new(guest->vcpu_cgroups, json_string_nocheck(group));
}

/* libvirt gives each vCPU's thread a group of its own. */
static void read_vcpus(struct guest *guest)
{
	pid_t pid = guest->vm->pid;
	size_t nr_fds = threads_count_vcpus(pid), nr_threads;
	pid_t *tids = threads_find_vcpus(pid, &nr_threads);

	for (size_t i = 0; i < nr_threads; i++) {
		AUTO_FREE char *path =
			xasprintf("/proc/%d/task/%d/cgroup", pid, tids[i]);
		AUTO_FREE char *group = group_of_task(path);

		if (group)
			add_vcpu(guest, group);
	}
	free(tids);

	if (nr_threads || nr_fds)
		guest->nr_vcpus = nr_threads ?: nr_fds;
	/* If they cannot be counted, there is still one. */
	for (size_t i = 0; guest->cgroup && !nr_threads && i < (nr_fds ?: 1);
	     i++)
		add_vcpu(guest, guest->cgroup);
}

/* Unlike fmin(), this keeps a NAN. */
static double tighter(double a, double b)
{
	return isnan(a) || a < b ? a : b;
}

static double find_limit(const struct guest *guest)
{
	AUTO_FREE char *group = xstrdup(guest->cgroup);
	double limit = INFINITY;

	for (; *group; group_ascend(group)) {
		limit = tighter(limit, group_limit(group, "memory.max"));
		limit = tighter(limit, group_limit(group, "memory.high"));
	}
	return limit;
}

size_t guest_vcpus_in(const struct guest *guest, const char *group)
{
	size_t i, nr = 0;
	json_t *vcpu;

	json_array_foreach(guest->vcpu_cgroups, i, vcpu)
		nr += group_holds(group, json_string_value(vcpu));
	return nr;
}

/* Each vCPU gets its share of the tightest group that it is in. */
static double find_quota(const struct guest *guest)
{
	double total = 0;
	json_t *vcpu;
	size_t i;

	json_array_foreach(guest->vcpu_cgroups, i, vcpu) {
		AUTO_FREE char *group = xstrdup(json_string_value(vcpu));
		double share = INFINITY;

		for (; *group; group_ascend(group))
			share = tighter(share,
					group_quota(group).cpus /
						guest_vcpus_in(guest, group));
		total += share;
	}
	return i ? total : NAN;
}

static void read_cgroups(struct guest *guest)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/cgroup", guest->vm->pid);

	guest->cgroup = group_of_task(path);
	read_vcpus(guest);
	if (guest->cgroup) {
		guest->limit_bytes = find_limit(guest);
		guest->quota_cpus = find_quota(guest);
	}
	if (isnan(guest->limit_bytes) || isnan(guest->quota_cpus))
		note(guest,
		     "cannot read its limits, which takes cgroups of version 2");
}

static int count_swapped(void *context, uint64_t address, uint64_t entry)
{
	uint64_t *nr_pages = context;

	(void)address;
	if (entry & PAGEMAP_SWAPPED)
		++*nr_pages;
	return 0;
}

/* VmSwap includes the VMM's own heap. Where it matters, count the guest's part. */
static double private_swap(const struct guest *guest)
{
	double bytes = status_bytes(guest, "VmSwap");
	uint64_t nr_pages = 0;

	if (!guest->ram.nr || bytes < guest->ram_bytes * NOTABLE_SWAP_SHARE ||
	    pagemap_walk(guest->vm->pid, &guest->ram, PAGEMAP_PATIENCE_NS,
			 count_swapped, &nr_pages))
		return bytes;
	return fmin(bytes, (double)nr_pages * getpagesize());
}

/* No process is charged for swapped shared memory, but its group is. */
static double shared_swap(const struct inventory *inventory,
			  const struct guest *guest)
{
	AUTO_FREE char *group = xstrdup(guest->cgroup ?: "");
	double missing = guest->ram_bytes - status_bytes(guest, "RssShmem");
	double bytes = NAN;

	if (missing <= 0)
		return 0;
	for (; *group; group_ascend(group)) {
		bytes = group_number(group, "memory.swap.current", NULL);
		if (!isnan(bytes))
			break;
	}
	if (isnan(bytes) || !bytes)
		return bytes;
	for (size_t i = 0; i < inventory->nr; i++)
		if (&inventory->guests[i] != guest &&
		    group_holds(group, inventory->guests[i].cgroup))
			return NAN;
	return fmax(0, fmin(missing, bytes - status_bytes(guest, "VmSwap")));
}

static void read_swap(const struct inventory *inventory, struct guest *guest)
{
	if (guest->backing.kind == BACKING_SHMEM)
		guest->swap_bytes = shared_swap(inventory, guest);
	else
		guest->swap_bytes = private_swap(guest);
	if (isnan(guest->swap_bytes))
		note(guest,
		     "only a memory cgroup of its own would show how much of its shared memory is in swap");
}

static void read_guest(struct guest *guest, struct peek *maps)
{
	pid_t pid = guest->vm->pid;
	AUTO_FREE char *merged = host_read("/proc/%d/ksm_merging_pages", pid);
	uint64_t nr_merged;

	guest->status = host_read("/proc/%d/status", pid);
	if (!guest->status) {
		note(guest, "its process was not found");
		return;
	}
	guest->resident_bytes = status_bytes(guest, "VmRSS") +
				status_bytes(guest, "HugetlbPages");
	if (text_number(merged, 10, &nr_merged))
		guest->merged_bytes = (double)nr_merged * getpagesize();
	read_ram(guest, maps);
	read_cgroups(guest);
}

static void take_inventory(struct inventory *inventory)
{
	AUTO_FREE struct peek *maps = NULL;

	vm_list_read(&inventory->list);
	inventory->nr = inventory->list.nr;
	inventory->guests = xcalloc(inventory->nr, sizeof(struct guest));
	maps = xcalloc(inventory->nr, sizeof(*maps));

	for (size_t i = 0; i < inventory->nr; i++) {
		inventory->guests[i] = (struct guest){
			.vm = &inventory->list.vms[i],
			.ram_bytes = NAN,
			.resident_bytes = NAN,
			.swap_bytes = NAN,
			.merged_bytes = NAN,
			.nr_vcpus = NAN,
			.vcpu_cgroups = json_array(),
			.limit_bytes = NAN,
			.quota_cpus = NAN,
		};
		read_guest(&inventory->guests[i], &maps[i]);
	}
	for (size_t i = 0; i < inventory->nr; i++) {
		peek_stop(&maps[i]);
		if (inventory->guests[i].status)
			read_swap(inventory, &inventory->guests[i]);
	}
}

static int compare_guests(const void *a, const void *b)
{
	const struct guest *x = a, *y = b;

	return strcmp(x->vm->name, y->vm->name) ?: x->vm->pid - y->vm->pid;
}

const struct inventory *inventory_get(void)
{
	static struct inventory inventory;

	if (!inventory.guests) {
		take_inventory(&inventory);
		qsort(inventory.guests, inventory.nr, sizeof(struct guest),
		      compare_guests);
	}
	return &inventory;
}

static json_t *describe_figure(double value)
{
	if (isnan(value))
		return json_null();
	if (isinf(value))
		return json_string("none");
	return json_number(value);
}

static json_t *describe_guest(const struct guest *guest)
{
	const struct {
		const char *key;
		double value;
	} figures[] = {
		{ "vcpus", guest->nr_vcpus },
		{ "ram_bytes", guest->ram_bytes },
		{ "resident_bytes", guest->resident_bytes },
		{ "swap_bytes", guest->swap_bytes },
		{ "merged_bytes", guest->merged_bytes },
		{ "memory_limit_bytes", guest->limit_bytes },
		{ "cpu_quota", guest->quota_cpus },
	};
	json_t *vm = json_pack("{ss ss si ss? so}", "name", guest->vm->name,
			       "id", guest->vm->id, "pid", guest->vm->pid,
			       "backing", backing_name(guest->backing.kind),
			       "unknown", json_text(guest->notes));

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		json_object_set_new(vm, figures[i].key,
				    describe_figure(figures[i].value));
	return vm;
}

json_t *inventory_describe(const struct inventory *inventory)
{
	json_t *vms = json_array();

	for (size_t i = 0; i < inventory->nr; i++)
		json_array_append_new(vms,
				      describe_guest(&inventory->guests[i]));
	return vms;
}
