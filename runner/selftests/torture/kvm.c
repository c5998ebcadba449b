// SPDX-License-Identifier: GPL-2.0-only
/* Actions on KVM itself: slots, dirty logging, other VMs and the switches. */
#include <inttypes.h>
#include <string.h>

#include "runner/host/switch.h"
#include "runner/measure/debugfs.h"
#include "runner/selftests/torture/torture.h"
#include "runner/vmm/arch.h"

#define VISITOR_ACCESSES 100

/*
 * riscv refuses to add or change a slot while any of its memory is read-only.
 * Elsewhere the two are left to race.
 */
static void begin_slot_change(struct arena *arena)
{
	if (!strcmp(arch_name, "riscv64"))
		pthread_rwlock_wrlock(&arena->rights_lock);
	else
		pthread_rwlock_rdlock(&arena->rights_lock);
}

static int add_slot(struct arena *arena, struct vm *vm, uint64_t gpa, void *hva,
		    uint64_t size)
{
	int ret;

	begin_slot_change(arena);
	ret = vm_add_slot(vm, gpa, hva, size, 0);
	pthread_rwlock_unlock(&arena->rights_lock);
	return ret;
}

static int set_logging(struct arena *arena, int slot, bool on)
{
	int err;

	begin_slot_change(arena);
	err = vm_set_dirty_logging(arena->vm, slot, on);
	pthread_rwlock_unlock(&arena->rights_lock);
	return err;
}

/* Map the zone a second time, send the vCPUs there, and delete the old slot. */
static int move_zone(struct worker *worker)
{
	struct arena *arena = worker->arena;
	struct zone *zone = worker->zone;
	uint64_t gpa = ZONES_GPA + zone->index * GIB;
	int old = zone->slot;

	zone->in_spare_place = !zone->in_spare_place;
	if (zone->in_spare_place)
		gpa += GIB / 2;
	/* Now and then misalign the slot, so that KVM cannot map huge pages. */
	if (!pick(worker, 8))
		gpa += host_page_size();

	zone->slot = add_slot(arena, arena->vm, gpa, zone->memory.hva,
			      zone->memory.size);
	if (zone->slot < 0)
		return zone->slot;
	ledger_put(zone_ledger(worker)->gpa, gpa);
	ledger_fence();
	wait_for_vcpus(arena, arena->vm, 2);
	return vm_delete_slot(arena->vm, old);
}

/*
 * One vCPU can write through an entry that another has made writable but not
 * yet logged, and PML holds writes back until an exit. So all of them must leave
 * KVM_RUN before the log is read.
 */
static int check_dirty_log(struct worker *worker)
{
	uint64_t written[ZONE_BITMAP_WORDS] = {}, log[ZONE_BITMAP_WORDS];
	struct arena *arena = worker->arena;
	int slot = worker->zone->slot;
	int err;

	err = set_logging(arena, slot, true);
	if (err)
		return err;
	err = vm_get_dirty_log(arena->vm, slot, log);
	if (err)
		return err;
	watch_writes(worker, written);
	wait_for_exits(arena);
	err = vm_get_dirty_log(arena->vm, slot, log);
	if (err)
		return err;
	err = expect_reported(worker, written, log, "the dirty log");
	if (err)
		return err;

	/* Turning it off rebuilds huge mappings. */
	if (pick(worker, 3))
		return set_logging(arena, slot, false);
	return 0;
}

static int with_slots(struct worker *worker, int (*run)(struct worker *worker))
{
	int err = DECLINED;

	pthread_mutex_lock(&worker->arena->slots_lock);
	if (!worker->arena->failed)
		err = run(worker);
	pthread_mutex_unlock(&worker->arena->slots_lock);
	return err;
}

int act_slot(struct worker *worker)
{
	return with_slots(worker, move_zone);
}

/* powerpc logs by the changed bit of a writable entry. */
const char *enable_dirty_log(struct arena *arena)
{
	(void)arena;
	if (emulator_loses_changed_bits())
		return "the emulator loses changed bits";
	return NULL;
}

int act_dirty_log(struct worker *worker)
{
	return with_slots(worker, check_dirty_log);
}

static int sweep(struct arena *arena, const struct vm *vm, uint64_t *checked)
{
	struct checker_counts counts;
	int err = checker_sweep(vm, &counts);

	if (err)
		return fail_errno(-err, "cannot run the checker");
	if (counts.violations)
		return arena_fail(arena,
				  "the checker found %" PRIu64 " violations",
				  counts.violations);
	*checked = counts.checked;
	return 0;
}

static int visit(struct worker *worker, struct vm *vm)
{
	struct arena *arena = worker->arena;
	uint64_t checked = 0, size = arena->ledger->nr_zones * arena->zone_size;
	struct guest_cmd cmd = { .id = LEDGER_SPECTATOR,
				 .arg = { mix64(worker->random), ZONES_GPA,
					  arena->zone_size } };
	int ret;

	ret = arena_add_ledger(arena, vm);
	if (ret)
		return ret;
	ret = add_slot(arena, vm, ZONES_GPA, arena->ram.hva, size);
	if (ret < 0)
		return ret;
	arena_play(arena, &vm->vcpus[0], cmd);
	wait_for_vcpus(arena, vm, 1 + pick(worker, VISITOR_ACCESSES));
	ret = 0;
	if (arena->has_checker)
		ret = sweep(arena, vm, &checked);
	arena->visitor_entries += checked;
	arena->visitor_accesses += vcpu_progress(&vm->vcpus[0]);
	return ret;
}

/* A second VM reads all zones through one slot, and is destroyed as it runs. */
int act_teardown(struct worker *worker)
{
	struct vm *vm;
	int err;

	err = vm_create(&vm, 1);
	if (err)
		return err;
	err = visit(worker, vm);
	if (err) {
		vm_destroy(vm);
		return err;
	}
	return debugfs_destroy_vm(vm);
}

const char *enable_switch(struct arena *arena)
{
	(void)arena;
	if (switch_get(&kernel_switches[0]) < 0)
		return "no switches";
	return NULL;
}

/* On three times in four, since that is where the new code runs. */
int act_switch(struct worker *worker)
{
	const struct kernel_switch *sw =
		&kernel_switches[pick(worker, nr_kernel_switches)];

	if (switch_get(sw) < 0)
		return DECLINED;
	return switch_set(sw, pick(worker, 4) != 0);
}

const char *enable_sweep(struct arena *arena)
{
	if (!arena->has_checker)
		return "no checker";
	return NULL;
}

int act_sweep(struct worker *worker)
{
	uint64_t checked;

	return sweep(worker->arena, worker->arena->vm, &checked);
}
