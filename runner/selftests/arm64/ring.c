// SPDX-License-Identifier: GPL-2.0-only
/* A regress case about what a dirty ring does to arm64's blocks. */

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
	int err;

	if (!rig->vm->rings) {
		record_skip(name, "KVM has no dirty ring");
		return 0;
	}

	err = rig_populate(rig);
	if (!err)
		err = vm_set_dirty_logging(rig->vm, rig->slot, true);
	if (!err)
		err = regress_write_pages(rig, NR_WRITTEN, 1);
	if (err)
		return err;
	return regress_check_logged(rig, name, NR_WRITTEN);
}
