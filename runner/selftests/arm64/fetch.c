// SPDX-License-Identifier: GPL-2.0-only
/*
 * Regress cases about instruction fetches. Without DIC, KVM withholds execute
 * permission until a fetch faults, and invalidates the instruction cache then.
 */
#include <inttypes.h>
#include <sys/mman.h>

#include "runner/harness/record.h"
#include "runner/selftests/regress/regress.h"

#define CTR_DIC (1ULL << 29)
#define INSN_MOV_X0(value) (0xd2800000U | (value) << 5)
#define INSN_RET 0xd65f03c0U

static bool skip_with_dic(const char *name)
{
	uint64_t ctr;

	asm volatile("mrs %0, ctr_el0" : "=r"(ctr));
	if (ctr & CTR_DIC)
		record_skip(name, "the instruction cache is coherent");
	return ctr & CTR_DIC;
}

/* Like a VMM that leaves the caches to KVM. */
static void put_function(struct rig *rig, uint64_t offset, uint32_t result)
{
	volatile uint32_t *code = (uint32_t *)(rig->ram.hva + offset);

	code[0] = INSN_MOV_X0(result);
	code[1] = INSN_RET;
}

static int call_function(struct rig *rig, uint64_t offset, uint64_t *result)
{
	struct guest_cmd cmd = { .work = WORK_CALL, .gpa = GUEST_RAM + offset };
	int err = vcpu_run(&rig->vm->vcpus[0], &cmd);

	*result = rig->vm->vcpus[0].ctl->result.value;
	return err;
}

/*
 * Each fetch replaces a block with a table, and there are more blocks than a
 * vCPU has spare tables. The bug shows as a kernel warning.
 */
int regress_logged_fetch(struct rig *rig, const char *name)
{
	uint64_t block = host_huge_page_size(), word, nr_wrong = 0;
	uint32_t nr_blocks = rig->ram.size / block;
	int err = 0;

	if (skip_with_dic(name))
		return 0;

	for (uint32_t i = 0; i < nr_blocks; i++) {
		put_function(rig, i * block, i);
		err = vcpu_load(&rig->vm->vcpus[0], GUEST_RAM + i * block,
				&word);
		if (err)
			return err;
	}
	err = memory_verify(&rig->ram);
	if (err)
		return err;
	err = vm_set_dirty_logging(rig->vm, rig->slot, true);
	if (err)
		return err;
	for (uint32_t i = 0; i < nr_blocks; i++) {
		err = call_function(rig, i * block, &word);
		if (err)
			return err;
		if (word != i)
			nr_wrong++;
	}
	record_check(name, !nr_wrong, "%" PRIu64 " calls went wrong", nr_wrong);
	return 0;
}

/* An emulator's caches are never stale, so demand the fault too. */
int regress_rollback_fetch(struct rig *rig, const char *name)
{
	struct counts counts;
	uint64_t word;
	double faults;
	int err;

	if (skip_with_dic(name))
		return 0;

	put_function(rig, 0, 1);
	err = call_function(rig, 0, &word);
	if (err)
		return err;

	put_function(rig, 0, 2);
	err = memory_protect_all(&rig->ram, PROT_READ);
	if (err)
		return err;
	err = vcpu_load(&rig->vm->vcpus[0], GUEST_RAM, &word);
	if (err)
		return err;

	counters_read(rig->counters, &counts);
	err = call_function(rig, 0, &word);
	if (err)
		return err;
	counts_since(&counts);
	faults = counts_get(&counts, "stage2_faults");
	record_check(name, word == 2 && faults >= 1,
		     "the new code returned %" PRIu64 " after %.0f faults",
		     word, faults);
	return 0;
}
