// SPDX-License-Identifier: GPL-2.0-only
/* A regress case about what a dirty ring does to arm64's blocks. */
#include <errno.h>
#include <stdlib.h>

#include "runner/harness/bitmap.h"
#include "runner/harness/compat.h"
#include "runner/harness/record.h"
#include "runner/selftests/regress/regress.h"
#include "runner/vmm/arch.h"
#include "runner/vmm/dirty_ring.h"

#define NR_WRITTEN 8

/* The case skips itself if there is no ring. */
int regress_enable_ring(struct vm *vm)
{
	if (!vm_has_cap(vm, KVM_CAP_DIRTY_LOG_RING_ACQ_REL))
		return 0;
	return dirty_rings_enable(vm, 1);
}

/* With a dirty ring, a slot that is logged has no bitmap. */
int regress_ring_block(struct rig *rig, const char *name)
{
	int err, nr_logged = 0;
	uint64_t *log;

	if (!rig->vm->rings) {
		record_skip(name, "KVM has no dirty ring");
		return 0;
	}
	log = malloc(bitmap_bytes(rig->ram.nr_pages));
	if (!log)
		return fail_errno(ENOMEM, "cannot read the dirty ring");

	err = rig_populate(rig);
	if (!err)
		err = vm_set_dirty_logging(rig->vm, rig->slot, true);
	if (!err)
		err = regress_write_pages(rig, NR_WRITTEN, 1);
	if (!err)
		err = vm_get_dirty_log(rig->vm, rig->slot, log);
	for (int page = 0; !err && page < NR_WRITTEN; page++)
		nr_logged += bitmap_test(log, page);
	if (!err)
		record_check(name, nr_logged == NR_WRITTEN,
			     "the ring has %d of %d written pages", nr_logged,
			     NR_WRITTEN);
	free(log);
	return err;
}
