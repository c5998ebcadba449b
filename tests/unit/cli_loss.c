// SPDX-License-Identifier: GPL-2.0-only
/* A VM's lost time, from the slots of vCPUs whose threads have ended. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include <cmocka.h>

#include "cli/watch/loss.h"

/* Above any that Linux gives out. */
#define ENDED_TID (1 << 30)

/* These stand in for probes.c. */
struct probes {
	struct vcpu_copy copy;
	size_t nr;
};

const struct vcpu_copy *probes_vcpus(const struct probes *probes, size_t *nr)
{
	*nr = probes->nr;
	return &probes->copy;
}

static struct probes one_slot(uint64_t started, uint64_t faults,
			      enum cause cause, uint64_t ns)
{
	struct probes probes = { .copy.started = started, .nr = 1 };
	struct vcpu_slot *slot = &probes.copy.slot;

	slot->tid = ENDED_TID;
	slot->pid = getpid();
	slot->sums.faults = faults;
	slot->sums.other_ns[cause] = ns;
	return probes;
}

static struct loss measure(struct vcpus *vcpus, struct probes probes)
{
	struct loss loss;

	loss_measure(&loss, vcpus, getpid(), &probes);
	return loss;
}

/* Its thread ends just after the slots are read, so its slot is read once more. */
static void an_unplugged_vcpu_counts_once_and_is_then_forgotten(void **state)
{
	struct vcpus vcpus = {};
	struct loss loss;

	(void)state;
	loss = measure(&vcpus, one_slot(1000, 3, CAUSE_KSM, 500));
	assert_int_equal(loss.lost_ns[CAUSE_KSM], 500);
	loss = measure(&vcpus, one_slot(1000, 4, CAUSE_KSM, 520));
	assert_int_equal(loss.lost_ns[CAUSE_KSM], 20);
	assert_int_equal(loss.faults, 1);
	loss = measure(&vcpus, (struct probes){});
	assert_int_equal(loss.nr_vcpus, 0);
	vcpus_destroy(&vcpus);
}

static void a_new_vcpu_with_an_old_id_counts_from_nothing(void **state)
{
	struct vcpus vcpus = {};
	struct loss loss;

	(void)state;
	measure(&vcpus, one_slot(1000, 3, CAUSE_KSM, 500));
	loss = measure(&vcpus, one_slot(2000, 4, CAUSE_NUMA, 70));
	assert_int_equal(loss.lost_ns[CAUSE_KSM], 0);
	assert_int_equal(loss.lost_ns[CAUSE_NUMA], 70);
	assert_int_equal(loss.faults, 4);
	assert_int_equal(loss.nr_vcpus, 1);
	vcpus_destroy(&vcpus);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			an_unplugged_vcpu_counts_once_and_is_then_forgotten),
		cmocka_unit_test(a_new_vcpu_with_an_old_id_counts_from_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
