// SPDX-License-Identifier: GPL-2.0-only
/* Learning from the ledger what the vCPUs did in a stretch of time. */
#include <inttypes.h>
#include <unistd.h>

#include "runner/harness/bitmap.h"
#include "runner/selftests/torture/torture.h"

#define MAX_NAP_US 2000
#define POLL_US 200

void nap(struct worker *worker)
{
	usleep(pick(worker, MAX_NAP_US));
}

/* The caller must not be what blocks them. */
void wait_for_vcpus(struct arena *arena, struct vm *vm, uint64_t nr_accesses)
{
	for (unsigned int i = 0; i < vm->nr_vcpus; i++) {
		struct vcpu *vcpu = &vm->vcpus[i];
		uint64_t goal = vcpu_progress(vcpu) + nr_accesses;

		while (vcpu_progress(vcpu) < goal && vcpu_is_busy(vcpu) &&
		       !arena->failed)
			usleep(POLL_US);
	}
}

/* A kick that comes just before KVM_RUN is lost, so it is repeated. */
void wait_for_exits(struct arena *arena)
{
	for (unsigned int i = 0; i < arena->vm->nr_vcpus; i++) {
		struct vcpu *vcpu = &arena->vm->vcpus[i];
		unsigned long before = vcpu->nr_exits;

		while (vcpu->nr_exits == before && vcpu_is_busy(vcpu) &&
		       !arena->failed) {
			vcpu_kick(vcpu);
			usleep(POLL_US);
		}
	}
}

/*
 * Nap, and set the bit of each host page of the range in which a vCPU both
 * began and finished a write meanwhile.
 */
void watch_writes(struct worker *worker, uint64_t *written)
{
	const struct arena *arena = worker->arena;
	struct ledger_page *pages = zone_ledger(worker)->pages;
	const uint64_t *offsets = arena->ledger->offsets;
	uint32_t begun[LEDGER_PAGES][MAX_VCPUS];

	for_each_live_page(page, worker) {
		for (unsigned int i = 0; i < arena->vm->nr_vcpus; i++)
			begun[page][i] = ledger_get(pages[page].notes[i].begun);
	}
	nap(worker);
	for_each_live_page(page, worker) {
		for (unsigned int i = 0; i < arena->vm->nr_vcpus; i++) {
			if (ledger_get(pages[page].notes[i].finished) >
			    begun[page][i])
				bitmap_set(written,
					   offsets[page] / host_page_size());
		}
	}
}

/* With no @reported, nothing may have been written at all. */
int expect_reported(struct worker *worker, const uint64_t *written,
		    const uint64_t *reported, const char *by)
{
	uint64_t nr_pages = worker->arena->zone_size / host_page_size();

	for (uint64_t page = 0; page < nr_pages; page++) {
		if (!bitmap_test(written, page))
			continue;
		if (!reported || !bitmap_test(reported, page))
			return arena_fail(worker->arena,
					  "a write to page %" PRIu64
					  " of zone %s got past %s",
					  page, worker->zone->name, by);
		worker->arena->writes_reported++;
	}
	return 0;
}
