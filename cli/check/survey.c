// SPDX-License-Identifier: GPL-2.0-only
/* Goes over the running VMs for whatever costs them time, or soon will. */
#include "cli/check/survey.h"

#include <inttypes.h>
#include <math.h>

#include "cli/check/finding.h"
#include "cli/check/limits.h"
#include "cli/util/text.h"

#define MUCH_SWAP_SHARE 0.1
#define SHORT_SHARE 0.05

/*
 * Reading the RAM brings back this VM's pages alone. swapoff would bring back every
 * process's, and have one that is at its limit killed.
 */
static char *read_ram_command(const struct guest *guest)
{
	char *command = NULL;

	for (size_t i = 0; i < guest->ram.nr; i++) {
		struct range range = guest->ram.ranges[i];

		append(&command, " && ",
		       "dd if=/proc/%d/mem of=/dev/null status=none bs=1M iflag=skip_bytes,count_bytes skip=%" PRIu64
		       " count=%" PRIu64,
		       guest->vm->pid, range.start, range.end - range.start);
	}
	return command;
}

/* A read of anonymous memory that was never used allocates nothing. */
static double bytes_to_read_in(const struct guest *guest)
{
	if (guest->backing.kind != BACKING_SHMEM)
		return guest->swap_bytes;
	return guest->ram_bytes - field_kib(guest->status, "RssShmem") * 1024.0;
}

static void advise_on_swap(const struct inventory *inventory,
			   const struct guest *guest, struct concern *concern)
{
	double bytes = bytes_to_read_in(guest);
	AUTO_FREE char *size = text_size(bytes);

	if (limits_squeeze(inventory, guest)) {
		concern->advice = xstrdup(
			"raise its memory limit first, or the pages only go out again");
	} else if (bytes > host_memory("MemAvailable")) {
		concern->advice = xasprintf(
			"the host lacks the %s that it takes to bring it back: move a VM away",
			size);
	} else if (!guest->ram.nr) {
		concern->advice = xstrdup(
			"once check can read its memory map, it gives a command that brings it back");
	} else {
		concern->command = read_ram_command(guest);
		concern->cost = xasprintf(
			"reads it back in now, which takes %s of the host's memory",
			size);
		/* Before Linux 6.13, a write to the huge zero page splits it. */
		if (guest->backing.kind == BACKING_ANON)
			append(&concern->cost, "; ",
			       "RAM that the guest has never used may then start out in small pages");
	}
}

static void examine_swap(const struct inventory *inventory,
			 const struct guest *guest, struct concerns *concerns)
{
	double whole = guest->ram_bytes, share;
	AUTO_FREE char *size = NULL;
	struct concern *concern;

	if (isnan(whole))
		whole = guest->resident_bytes + guest->swap_bytes;
	share = guest->swap_bytes / whole;
	if (isnan(share) || share < NOTABLE_SWAP_SHARE)
		return;

	size = text_size(guest->swap_bytes);
	concern = concerns_add(concerns, "swap");
	concern_add_vm(concern, guest);
	if (share >= MUCH_SWAP_SHARE)
		concern->priority = PRIORITY_HIGH;
	/* It goes after the limit that is its cause. */
	if (!limits_squeeze(inventory, guest))
		concern->share = share;
	concern->summary =
		xasprintf("%s has %s in swap", guest->vm->name, size);
	concern->evidence = xasprintf(
		"that is %.0f%% of its memory, and the guest waits for each such page that it uses",
		100 * share);
	advise_on_swap(inventory, guest, concern);
}

static void examine_backing(const struct guest *guest,
			    struct concerns *concerns)
{
	struct concern *concern;

	if (guest->backing.kind != BACKING_SHARED_FILE)
		return;
	concern = concerns_add(concerns, "file-backing");
	concern_add_vm(concern, guest);
	concern->share = 1;
	concern->summary =
		xasprintf("the RAM of %s is a file on a disk", guest->vm->name);
	concern->evidence = xasprintf(
		"it maps %s shared, so the host keeps writing back what the guest changes, and unmaps each page to do so",
		guest->backing.file);
	concern->advice = xstrdup(
		"restart it with a memfd: <memoryBacking><source type='memfd'/></memoryBacking> in libvirt, or memory-backend-memfd in QEMU");
}

static void examine_host_memory(const struct inventory *inventory,
				struct concerns *concerns)
{
	double total = host_memory("MemTotal") - host_memory("Hugetlb");
	double available = host_memory("MemAvailable");
	AUTO_FREE char *left = text_size(available), *all = text_size(total);
	struct concern *concern = NULL;

	if (isnan(total) || available >= total * SHORT_SHARE)
		return;
	for (size_t i = 0; i < inventory->nr; i++) {
		if (inventory->guests[i].backing.kind == BACKING_HUGETLB)
			continue;
		if (!concern)
			concern = concerns_add(concerns, "host-memory");
		concern_add_vm(concern, &inventory->guests[i]);
	}
	if (!concern)
		return;
	concern->priority = PRIORITY_HIGH;
	concern->share = 1;
	concern->summary = xstrdup("the host is short of memory");
	concern->evidence = xasprintf(
		"%s of %s is available, so reclaim will take pages from VMs",
		left, all);
	concern->advice = xstrdup(
		"move a VM away, or give one less RAM; 'unstall wss --all' shows what each needs");
}

/* A stall that the host's settings cause, in the words of its verdict. */
static struct concern *add_stall(json_t *verdict, struct concerns *concerns)
{
	struct concern *concern =
		concerns_add(concerns, json_get_text(verdict, "name"));
	const char *workaround = json_get_text(verdict, "workaround");

	concern->summary = xstrdup(json_get_text(verdict, "summary"));
	concern->evidence = xstrdup(json_get_text(verdict, "evidence"));
	if (workaround_is_command(workaround)) {
		concern->command = xstrdup(workaround);
		concern->cost = xstrdup(json_get_text(verdict, "cost"));
		concern->undo = xstrdup(json_get_text(verdict, "undo"));
	}
	return concern;
}

/* KSM matters to the VMs that it has merged, and to those that we cannot see into. */
static void add_ksm(const struct inventory *inventory, json_t *verdict,
		    struct concerns *concerns)
{
	struct concern *concern = add_stall(verdict, concerns);

	for (size_t i = 0; i < inventory->nr; i++) {
		const struct guest *guest = &inventory->guests[i];

		if (guest->merged_bytes == 0)
			continue;
		concern_add_vm(concern, guest);
		concern->share = fmax(concern->share,
				      guest->merged_bytes / guest->ram_bytes);
	}
	if (concern->share)
		append(&concern->evidence, "; ",
		       "up to %.0f%% of a VM's RAM is merged",
		       100 * concern->share);
	if (!json_array_size(concern->vms)) {
		concern->priority = PRIORITY_LOW;
		append(&concern->evidence, "; ", "no VM has a merged page yet");
	}
}

/* Reclaim's stalls have no command, and matter only along with a concern above. */
static void examine_stall(const struct inventory *inventory, json_t *verdict,
			  struct concerns *concerns)
{
	struct concern *concern;

	if (!state_is(verdict, STATE_EXPOSED))
		return;
	if (text_equal(json_get_text(verdict, "name"), "ksm")) {
		add_ksm(inventory, verdict, concerns);
		return;
	}
	if (!workaround_is_command(json_get_text(verdict, "workaround")))
		return;
	concern = add_stall(verdict, concerns);
	for (size_t i = 0; i < inventory->nr; i++)
		concern_add_vm(concern, &inventory->guests[i]);
}

json_t *survey_concerns(const struct inventory *inventory, json_t *verdicts)
{
	struct concerns concerns = {};

	if (!inventory->nr)
		return json_array();

	examine_host_memory(inventory, &concerns);
	limits_examine(inventory, &concerns);
	for (size_t i = 0; i < inventory->nr; i++) {
		examine_swap(inventory, &inventory->guests[i], &concerns);
		examine_backing(&inventory->guests[i], &concerns);
	}
	for (size_t i = 0; i < json_array_size(verdicts); i++)
		examine_stall(inventory, json_array_get(verdicts, i),
			      &concerns);
	return concerns_rank(&concerns);
}
