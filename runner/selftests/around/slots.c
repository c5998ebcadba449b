// SPDX-License-Identifier: GPL-2.0-only
/*
 * Mapping ahead must stop at the ends of the slot, although the host's memory
 * goes on, and must follow the host across the end of either kind of table.
 */
#include <errno.h>
#include <inttypes.h>

#include "runner/harness/record.h"
#include "runner/harness/scenario.h"
#include "runner/harness/vm_features.h"
#include "runner/selftests/around/proof.h"

#define SLOT_PAGES 90

/* Where the slot starts, in pages from the end of a page table. */
static const struct layout {
	const char *name;
	int guest, host;
} layouts[] = {
	{ "alike", -301, -301 },
	{ "shifted", -301, -200 },
	{ "across_host_table", -301, -45 },
	{ "across_guest_table", -45, -301 },
};

static uint64_t features;

static const struct opt option_table[] = { VM_FEATURES_OPTION(&features), {} };

struct walk {
	struct rig *rig;
	uint64_t gpa; /* of the slot */
	uint64_t first; /* the page of RAM at which it starts */
	bool write, backward;
	unsigned int nr_exits, nr_wrong;
};

static int count_exit(struct vcpu *vcpu, int err)
{
	struct walk *walk = vcpu->data;

	if (err || vcpu->run->exit_reason != KVM_EXIT_MMIO)
		return fail(EIO, "the guest was stopped, and not for MMIO");
	walk->nr_exits++;
	return 0;
}

/* @index may lie outside the slot. */
static int visit(struct walk *walk, int index)
{
	uint64_t page = walk->first + index, size = host_page_size();
	volatile uint64_t *word = (void *)(walk->rig->ram.hva + page * size);
	uint64_t gpa = walk->gpa + index * size, value = ~*word;
	struct vcpu *vcpu = &walk->rig->vm->vcpus[0];
	int err;

	if (walk->write)
		err = vcpu_store(vcpu, gpa, value);
	else
		err = vcpu_load(vcpu, gpa, &value);
	if (index >= 0 && index < SLOT_PAGES && *word != value)
		walk->nr_wrong++;
	return err;
}

static int run_walk(struct walk *walk)
{
	struct rig *rig = walk->rig;
	struct phase phase;
	int err = 0;

	/* With MTE, only a page that has been given tags is mapped ahead. */
	if (features & VM_MTE)
		err = rig_sweep(rig, SWEEP_WRITE);
	if (!err)
		err = vm_delete_slot(rig->vm, rig->slot);
	if (err)
		return err;
	rig_host_write(rig);
	rig->slot = vm_add_slot(rig->vm, walk->gpa,
				rig->ram.hva + walk->first * host_page_size(),
				SLOT_PAGES * host_page_size(), 0);
	if (rig->slot < 0)
		return rig->slot;

	phase_begin(rig, &phase, "walk");
	for (int i = 0; !err && i < SLOT_PAGES; i++)
		err = visit(walk, walk->backward ? SLOT_PAGES - 1 - i : i);
	if (err)
		return err;
	around_check_mapped(&phase, SLOT_PAGES / 2);
	record_check("same_data", !walk->nr_wrong,
		     "host and guest disagree on %u pages", walk->nr_wrong);

	rig->vm->vcpus[0].handle_exit = count_exit;
	rig->vm->vcpus[0].data = walk;
	err = visit(walk, -1);
	if (!err)
		err = visit(walk, SLOT_PAGES);
	if (err)
		return err;
	record_check("nothing_beyond_slot", walk->nr_exits == 2,
		     "%u of the 2 pages beside the slot made the guest exit",
		     walk->nr_exits);
	rig_finish(rig);
	return 0;
}

static int run_case(const struct layout *layout, bool write, bool backward)
{
	uint64_t span = host_huge_page_size(), size = host_page_size();
	struct rig_options options = { .size = 2 * span,
				       .nr_vcpus = 1,
				       .features = features };
	struct walk walk = {
		.gpa = GUEST_RAM + span + layout->guest * size,
		.first = span / size + layout->host,
		.write = write,
		.backward = backward,
	};
	int ret = rig_create(&walk.rig, &options, BACKING_ANON);

	if (ret)
		return ret;
	record_begin_case("around_slots");
	record_text("layout", layout->name);
	record_text("access", write ? "write" : "read");
	record_text("order", backward ? "backward" : "forward");
	record_vm_features(features);
	record_end();

	ret = around_count_or_skip(walk.rig, "around_slots");
	if (!ret)
		ret = run_walk(&walk);
	rig_destroy(walk.rig);
	return ret < 0 ? ret : 0;
}

static int run_around_slots(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		for (int kind = 0; kind < 4; kind++) {
			int err = run_case(&layouts[i], kind / 2, kind % 2);

			if (err)
				return err;
		}
		record_progress(i + 1, ARRAY_SIZE(layouts));
	}
	return 0;
}

SCENARIO(around_slots, "check that a fault maps no neighbour beyond its slot",
	 option_table, run_around_slots);
