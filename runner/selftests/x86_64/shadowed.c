// SPDX-License-Identifier: GPL-2.0-only
/*
 * Regress cases about neighbours and the page tables that KVM shadows for a
 * nested guest.
 */
#include <errno.h>
#include <string.h>

#include "runner/arch/x86_64/guest/nest.h"
#include "runner/harness/record.h"
#include "runner/selftests/around/proof.h"
#include "runner/selftests/regress/regress.h"
#include "runner/vmm/arch.h"

/* Nothing else uses these pages while only vCPU 0 nests. */
#define SPARE (NEST_VCPUS + NEST_VCPU_SIZE)
#define NR_SPARE 8

#define CLEAN_PAGE 5
#define PTE_DIRTY 0x40
#define EPTE_DIRTY 0x200

/* The hypervisor's entry for the first gigabyte of RAM. */
#define ENTRY                                 \
	(NEST_SECOND_STAGE + NEST_PAGE_SIZE + \
	 (GUEST_LIMIT + GUEST_RAM) / GIB * sizeof(uint64_t))

/* PROT_NONE drops the mappings, and PROT_READ leaves them to be upgraded. */
static int disturb_tables(struct vm *vm, int prot)
{
	uint64_t size = SPARE + NR_SPARE * NEST_PAGE_SIZE - GUEST_TABLES;
	void *hva = vm_system_ptr(vm, GUEST_TABLES);

	memset(vm_system_ptr(vm, SPARE), 0, NR_SPARE * NEST_PAGE_SIZE);
	if (mprotect(hva, size, prot) || mprotect(hva, size, PROT_RW))
		return fail_errno(errno, "cannot protect the guest's tables");
	return 0;
}

/* Moves the nested guest's RAM by @shift, and reads its first word. */
static int move_ram(struct rig *rig, int prot, int64_t shift, uint64_t *word)
{
	const uint64_t *entry = vm_system_ptr(rig->vm, ENTRY);
	struct vcpu *hypervisor = &rig->vm->vcpus[1];
	struct phase phase;
	int err = disturb_tables(rig->vm, prot);

	phase_begin(rig, &phase, "beside_tables");
	for (int i = 0; !err && i < NR_SPARE; i++)
		err = vcpu_store(hypervisor, SPARE + i * NEST_PAGE_SIZE, 1);
	if (err)
		return err;
	around_check_mapped(&phase, NR_SPARE / 2);

	err = vcpu_store(hypervisor, ENTRY, *entry + shift);
	if (err)
		return err;
	return vcpu_load(&rig->vm->vcpus[0], GUEST_RAM, word);
}

/*
 * KVM write-protects those tables, and a fault beside one must not undo that.
 * vCPU 1 stands for the hypervisor of vCPU 0, and writes to the pages after its
 * tables and then to a table.
 */
int regress_shadowed_neighbour(struct rig *rig, const char *name)
{
	uint64_t size = host_page_size(), first, moved, back;
	int ret = around_count_or_skip(rig, name);

	if (ret)
		return ret < 0 ? ret : 0;
	rig_host_write(rig);
	ret = vm_add_slot(rig->vm, GUEST_RAM + GIB, rig->ram.hva + size, size,
			  0);
	if (ret < 0)
		return ret;

	ret = vcpu_load(&rig->vm->vcpus[0], GUEST_RAM, &first);
	if (!ret)
		ret = move_ram(rig, PROT_NONE, GIB, &moved);
	if (!ret)
		ret = move_ram(rig, PROT_READ, -(int64_t)GIB, &back);
	if (ret)
		return ret;
	record_check(name,
		     moved == page_stamp(1, rig->generation) && back == first,
		     "KVM missed a write to a page table that it shadows");
	return 0;
}

/* The hypervisor's leaves start out dirty, which tells their format. */
static uint64_t clean_entry(volatile uint64_t *entry)
{
	uint64_t dirty = *entry & EPTE_DIRTY ? EPTE_DIRTY : PTE_DIRTY;

	*entry &= ~dirty;
	return dirty;
}

/* The first write through a clean entry must fault, for KVM to dirty it. */
static int check_dirtied(struct rig *rig, const volatile uint64_t *entry,
			 uint64_t dirty, const char *name)
{
	bool was_clean = !(*entry & dirty);
	int err = vcpu_store(&rig->vm->vcpus[0],
			     GUEST_RAM + CLEAN_PAGE * NEST_PAGE_SIZE, 0);

	if (err)
		return err;
	record_check(name, was_clean && (*entry & dirty),
		     "the hypervisor's entry was %s",
		     was_clean ? "left clean" : "dirtied too early");
	return 0;
}

int regress_clean_huge_entry(struct rig *rig, const char *name)
{
	volatile uint64_t *entry = vm_system_ptr(rig->vm, ENTRY);
	uint64_t dirty = clean_entry(entry);
	struct phase phase;
	int ret = around_count_or_skip(rig, name);

	if (ret)
		return ret < 0 ? ret : 0;
	rig_host_write(rig);
	phase_begin(rig, &phase, "read");
	ret = rig_sweep(rig, SWEEP_READ);
	if (ret)
		return ret;
	around_check_mapped(&phase, rig->ram.nr_pages / 2);
	return check_dirtied(rig, entry, dirty, name);
}

int regress_clean_small_entry(struct rig *rig, const char *name)
{
	uint64_t directory = rig->vm->system_size - GUEST_SMALL_TABLES_SIZE;
	volatile uint64_t *leaves =
		vm_system_ptr(rig->vm, directory + NEST_PAGE_SIZE);
	uint64_t dirty = clean_entry(&leaves[CLEAN_PAGE]);
	struct phase phase;
	int ret = around_count_or_skip(rig, name);

	if (ret)
		return ret < 0 ? ret : 0;
	rig_host_write(rig);
	ret = memory_protect_all(&rig->ram, PROT_READ);
	if (!ret)
		ret = rig_sweep(rig, SWEEP_READ);
	if (!ret)
		ret = memory_protect_all(&rig->ram, PROT_RW);
	if (ret)
		return ret;

	phase_begin(rig, &phase, "write");
	ret = regress_write_pages(rig, 1, 1);
	if (ret)
		return ret;
	around_check_mapped(&phase, CLEAN_PAGE);
	return check_dirtied(rig, &leaves[CLEAN_PAGE], dirty, name);
}
