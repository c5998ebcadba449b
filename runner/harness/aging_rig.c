// SPDX-License-Identifier: GPL-2.0-only
#include "runner/harness/aging_rig.h"

#include <errno.h>
#include <stdlib.h>

#include "runner/host/pagemap.h"

int subject_create(struct subject *subject, enum backing_type type,
		   uint64_t size)
{
	int err;

	*subject = (struct subject){ .rig = calloc(1, sizeof(struct rig)) };
	if (!subject->rig)
		return fail_errno(ENOMEM, "cannot set up the scenario");

	subject->rig->backing = type;
	subject->rig->stride = 1;
	err = memory_alloc(&subject->rig->ram, type, size);
	if (err)
		return err;
	/* Wide enough that every kernel prefers to flush the whole process. */
	return memory_alloc(&subject->scratch, BACKING_ANON,
			    2 * host_huge_page_size());
}

void subject_destroy(struct subject *subject)
{
	rig_destroy(subject->rig);
	subject->rig = NULL;
	memory_free(&subject->scratch);
}

int subject_create_vm(struct subject *subject, struct vm **vmp,
		      unsigned int nr_vcpus)
{
	int ret;

	ret = vm_create(vmp, nr_vcpus);
	if (ret)
		return ret;
	ret = vm_add_slot(*vmp, FLUSH_GPA, subject->scratch.hva,
			  host_page_size(), 0);
	if (ret < 0)
		return ret;
	return 0;
}

int subject_attach_vm(struct subject *subject, unsigned int nr_vcpus)
{
	static const char *const none[] = { NULL };
	struct rig *rig = subject->rig;
	int err = subject_create_vm(subject, &rig->vm, nr_vcpus);

	if (err)
		return err;
	err = rig_add_slot(rig);
	if (err)
		return err;
	return rig_set_counters(rig, none);
}

int subject_fill(struct subject *subject)
{
	struct rig *rig = subject->rig;
	int err;

	for (uint64_t id = 0; id < rig->ram.nr_pages; id++) {
		volatile uint64_t *page = (void *)subject_page(subject, id);

		*page = page_stamp(id, rig->generation);
		page_fill_body(page, host_page_size(), id);
	}
	err = memory_verify(&rig->ram);
	if (err)
		return err;
	return memory_drain_lru_batches();
}

int subject_flush_tlb(struct subject *subject, struct vm *vm)
{
	struct memory *scratch = &subject->scratch;
	volatile char *bytes = scratch->hva;
	int err;

	bytes[0] = 1;
	bytes[scratch->size - 1] = 1;
	if (vm) {
		err = vcpu_store(&vm->vcpus[0], FLUSH_GPA, 1);
		if (err)
			return err;
	}
	return memory_discard(scratch, 0, scratch->size);
}

int subject_touch_hot(struct subject *subject, enum hot_layout layout)
{
	struct rig *rig = subject->rig;
	struct guest_cmd cmd = {
		.work = WORK_TOUCH_HOT,
		.gpa = GUEST_RAM,
		.nr_pages = rig->ram.nr_pages,
		.expect = rig->generation,
		.arg = { layout, rig->ram.nr_pages },
	};
	int err = subject_flush_tlb(subject, rig->vm);

	if (err)
		return err;
	vm_start(rig->vm, &cmd);
	return rig_wait(rig);
}

int subject_count_absent(const struct subject *subject, enum hot_layout layout,
			 uint64_t *nr_hot, uint64_t *nr_cold)
{
	uint64_t entries[512], nr_pages = subject->rig->ram.nr_pages;

	*nr_hot = *nr_cold = 0;
	for (uint64_t id = 0; id < nr_pages; id++) {
		uint64_t index = id % ARRAY_SIZE(entries);

		if (index == 0) {
			int err = pagemap_read(subject_page(subject, id),
					       ARRAY_SIZE(entries), entries);

			if (err)
				return err;
		}
		if (entries[index] & PAGEMAP_PRESENT)
			continue;
		if (page_is_hot(layout, id, nr_pages))
			(*nr_hot)++;
		else
			(*nr_cold)++;
	}
	return 0;
}

int subject_finish(struct subject *subject)
{
	struct rig *rig = subject->rig;
	int err = rig_sweep(rig, SWEEP_READ | SWEEP_BODY);

	if (err)
		return err;
	rig_finish(rig);
	return 0;
}
