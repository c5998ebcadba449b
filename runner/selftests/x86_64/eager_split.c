// SPDX-License-Identifier: GPL-2.0-only
/*
 * An eager split that overtakes an invalidation. A nested guest maps the head of
 * RAM as a huge page and the tail in small ones. A discard zaps small entries
 * first and yields among the tail's, and just then the head is split.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/harness/bitmap.h"
#include "runner/harness/record.h"
#include "runner/host/pagemap.h"
#include "runner/host/thread.h"
#include "runner/selftests/regress/regress.h"
#include "runner/vmm/arch.h"

#define RACES_TO_STAGE 4
#define MAX_ROUNDS 200
#define NAP_US 200

struct splitter {
	struct rig *rig;
	atomic_bool discarding;
	bool overtook;
	int err;
};

/* With this kind of logging, clearing a page's dirty bit splits its mapping. */
int regress_nest_and_clear(struct vm *vm)
{
	vm->features |= VM_NESTED;
	return vm_enable_cap(vm, KVM_CAP_MANUAL_DIRTY_LOG_PROTECT2,
			     KVM_DIRTY_LOG_MANUAL_PROTECT_ENABLE |
				     KVM_DIRTY_LOG_INITIALLY_SET,
			     "manual clearing of the dirty log");
}

static uint64_t head_pages(void)
{
	return host_huge_page_size() / host_page_size();
}

static int split_pages(struct rig *rig, uint64_t first, uint64_t nr_pages)
{
	struct kvm_clear_dirty_log clear = {
		.slot = rig->slot,
		.first_page = first,
		.num_pages = nr_pages,
	};
	int err;

	clear.dirty_bitmap = malloc(bitmap_bytes(nr_pages));
	if (!clear.dirty_bitmap)
		return fail_errno(ENOMEM, "cannot clear the dirty log");
	memset(clear.dirty_bitmap, 0xff, bitmap_bytes(nr_pages));
	err = kvm_ioctl(rig->vm->fd, KVM_CLEAR_DIRTY_LOG, &clear);
	free(clear.dirty_bitmap);
	return err;
}

static void *split_head(void *arg)
{
	struct splitter *splitter = arg;
	uint64_t entry = 0;

	do {
		usleep(NAP_US);
	} while (!splitter->discarding);

	splitter->err = split_pages(splitter->rig, 0, head_pages());
	/* The host takes its own entries away only after it has told KVM. */
	if (!splitter->err)
		splitter->err = pagemap_read(splitter->rig->ram.hva, 1, &entry);
	splitter->overtook = entry & PAGEMAP_PRESENT;
	return NULL;
}

static int map_head_and_tail(struct rig *rig)
{
	uint64_t head = head_pages();
	int err = vm_set_dirty_logging(rig->vm, rig->slot, false);

	if (err)
		return err;
	rig_host_write(rig);
	err = memory_verify(&rig->ram);
	if (!err)
		err = regress_write_pages(rig, rig->ram.nr_pages / head, head);
	if (!err)
		err = vm_set_dirty_logging(rig->vm, rig->slot, true);
	if (!err)
		err = split_pages(rig, head, rig->ram.nr_pages - head);
	return err;
}

/* Returns 1 if the split took place within the discard's invalidation. */
static int discard_during_split(struct rig *rig)
{
	struct splitter splitter = { .rig = rig };
	pthread_t thread;
	int errnum, err;

	errnum = pthread_create(&thread, NULL, split_head, &splitter);
	if (errnum)
		return fail_errno(errnum, "cannot create a thread");
	err = thread_make_real_time(thread);

	splitter.discarding = true;
	if (!err)
		err = memory_discard(&rig->ram, 0, rig->ram.size);
	pthread_join(thread, NULL);

	if (err)
		return err;
	if (splitter.err)
		return splitter.err;
	return splitter.overtook;
}

int regress_eager_split(struct rig *rig, const char *name)
{
	uint64_t word = 0;
	int nr_staged = 0;

	for (int round = 0; !word && nr_staged < RACES_TO_STAGE; round++) {
		int err, staged;

		if (round == MAX_ROUNDS)
			return fail(EAGAIN, "no split overtakes a discard");
		err = map_head_and_tail(rig);
		if (err)
			return err;
		staged = discard_during_split(rig);
		if (staged < 0)
			return staged;
		nr_staged += staged;
		err = vcpu_load(&rig->vm->vcpus[0], GUEST_RAM, &word);
		if (!err)
			err = memory_discard(&rig->ram, 0, rig->ram.size);
		if (err)
			return err;
	}
	record_check(name, !word,
		     "a nested guest reads %#" PRIx64 " from a freed page",
		     word);
	return 0;
}
