// SPDX-License-Identifier: GPL-2.0-only
#include "runner/selftests/held_discards.h"

#include <errno.h>
#include <stdlib.h>

#include "runner/measure/debugfs.h"

#define STACK_SIZE (256 * KIB)

/*
 * A held discard may hold the mmap lock for read, so mapping a stack for the
 * next one would wait until the first is let go.
 */
static char *stacks;

int held_discards_init(struct held_discards *held, const struct rig *rig)
{
	*held = (struct held_discards){ .rig = rig };
	if (!stacks)
		stacks = aligned_alloc(host_page_size(),
				       MAX_HELD_DISCARDS * STACK_SIZE);
	if (!stacks)
		return fail_errno(ENOMEM, "cannot allocate stacks");
	return 0;
}

static void *discard_in_background(void *arg)
{
	struct held_discard *discard = arg;

	discard->err =
		memory_discard(discard->ram, discard->offset, host_page_size());
	return NULL;
}

static int start_thread(struct held_discard *discard, unsigned int index)
{
	pthread_attr_t attr;
	int errnum;

	pthread_attr_init(&attr);
	errnum = pthread_attr_setstack(&attr, stacks + index * STACK_SIZE,
				       STACK_SIZE);
	if (!errnum)
		errnum = pthread_create(&discard->thread, &attr,
					discard_in_background, discard);
	pthread_attr_destroy(&attr);
	if (errnum)
		return fail_errno(errnum, "cannot create a thread");
	return 0;
}

int held_discards_add(struct held_discards *held, uint64_t offset)
{
	const struct rig *rig = held->rig;
	int err;

	if (held->nr == MAX_HELD_DISCARDS)
		return fail(E2BIG, "too many discards are held");
	err = hook_arm(rig->vm, HOOK_INVALIDATION, GUEST_RAM + offset);
	if (err)
		return err;
	held->all[held->nr] =
		(struct held_discard){ .ram = &rig->ram, .offset = offset };
	err = start_thread(&held->all[held->nr], held->nr);
	if (err)
		return err;
	held->nr++;
	return hook_wait_until_held(rig->vm, HOOK_INVALIDATION);
}

int held_discards_finish(struct held_discards *held)
{
	int err;

	if (!held->nr)
		return 0;
	err = hook_release(held->rig->vm, HOOK_INVALIDATION);
	while (held->nr) {
		struct held_discard *discard = &held->all[--held->nr];

		pthread_join(discard->thread, NULL);
		if (!err)
			err = discard->err;
	}
	return err;
}
