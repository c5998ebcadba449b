// SPDX-License-Identifier: GPL-2.0-only
/* From kernel symbols, and from what a fault met, to a cause. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "cli/watch/bpf/verdict.h"
#include "cli/watch/landmarks.h"
#include "cli/watch/marks.h"

#define SECOND 1000000000ULL
#define NOW (1000 * SECOND)

static size_t parse(struct landmark *landmarks, const char *text)
{
	FILE *file = fmemopen((char *)text, strlen(text), "r");
	size_t nr = landmarks_parse(landmarks, file);

	fclose(file);
	return nr;
}

static void landmarks_are_in_order_and_end_at_the_next_function(void **state)
{
	struct landmark all[NR_LANDMARKS];

	(void)state;
	assert_int_equal(parse(all, "4000 t compact_zone.isra.0\n"
				    "5000 t kswapd_run\n"
				    "1000 T migrate_pages\n"
				    "1800 t other\t[kvm]\n"
				    "1400 d data\n"),
			 2);
	assert_true(all[0].start == 0x1000 && all[0].end == 0x1800);
	assert_true(all[0].cause == CAUSE_MIGRATION && !all[0].is_motive);
	assert_true(all[1].start == 0x4000 && all[1].end == 0x5000);
	assert_true(all[1].cause == CAUSE_MIGRATION && all[1].is_motive);
}

static void hidden_addresses_give_no_landmark(void **state)
{
	struct landmark all[NR_LANDMARKS];

	(void)state;
	assert_int_equal(parse(all, "0000 t shrink_folio_list\n0000 t a\n"), 0);
}

/* A VM whose region 1 was invalidated so many seconds ago. */
static struct vm_slot *vm_after(enum cause cause, unsigned int seconds)
{
	static struct vm_slot vm;

	vm = (struct vm_slot){ .last_cause = cause };
	vm.marks[1] = 1 + cause;
	vm.acted_ns[cause] = NOW - seconds * SECOND;
	return &vm;
}

#define FAULT(...) (&(struct fault){ .now_ns = NOW, __VA_ARGS__ })
#define HOST_FAULT(...) FAULT(.met = CAUSE_UNKNOWN, __VA_ARGS__)

static void a_refault_is_charged_to_what_hit_its_region(void **state)
{
	struct vm_slot *vm = vm_after(CAUSE_KSM, 500);

	(void)state;
	assert_int_equal(refault_cause(vm, FAULT(.region = 1)), CAUSE_KSM);
	assert_int_equal(refault_cause(vm, FAULT(.region = 2)), CAUSE_UNKNOWN);
}

static void a_fault_beside_an_invalidation_is_charged_to_it(void **state)
{
	(void)state;
	assert_int_equal(refault_cause(vm_after(CAUSE_DISCARD, 0),
				       FAULT(.region = 2)),
			 CAUSE_DISCARD);
}

static void reading_back_is_reclaim_only_while_reclaim_goes_on(void **state)
{
	const struct fault *fault = HOST_FAULT(.region = 2, .major = true);

	(void)state;
	assert_int_equal(host_fault_cause(vm_after(CAUSE_RECLAIM, 1), fault),
			 CAUSE_RECLAIM);
	assert_int_equal(host_fault_cause(vm_after(CAUSE_RECLAIM, 9), fault),
			 CAUSE_SWAP_IN);
}

static void a_page_that_was_read_ahead_is_no_first_touch(void **state)
{
	struct vm_slot *vm = vm_after(CAUSE_PROTECT, 0);

	(void)state;
	assert_int_equal(host_fault_cause(vm, HOST_FAULT(.region = 3)),
			 CAUSE_FIRST_TOUCH);
	host_fault_cause(vm, HOST_FAULT(.region = 3, .major = true));
	assert_int_equal(host_fault_cause(vm, HOST_FAULT(.region = 3)),
			 CAUSE_SWAP_IN);
}

static void a_wait_for_userfaultfd_is_not_taken_for_swap(void **state)
{
	const struct fault *fault =
		FAULT(.region = 1, .major = true, .met = CAUSE_USERFAULTFD);

	(void)state;
	assert_int_equal(host_fault_cause(vm_after(CAUSE_RECLAIM, 0), fault),
			 CAUSE_USERFAULTFD);
}

static void an_old_snapshot_does_not_explain_a_first_touch(void **state)
{
	const struct fault *fault = HOST_FAULT(.region = 1);

	(void)state;
	assert_int_equal(host_fault_cause(vm_after(CAUSE_PROTECT, 5), fault),
			 CAUSE_PROTECT);
	assert_int_equal(host_fault_cause(vm_after(CAUSE_PROTECT, 500), fault),
			 CAUSE_FIRST_TOUCH);
}

static void nor_does_an_old_reclaim(void **state)
{
	const struct fault *fault = HOST_FAULT(.region = 1 + NR_REGIONS);

	(void)state;
	assert_int_equal(host_fault_cause(vm_after(CAUSE_RECLAIM, 5), fault),
			 CAUSE_SWAP_IN);
	assert_int_equal(host_fault_cause(vm_after(CAUSE_RECLAIM, 500), fault),
			 CAUSE_FIRST_TOUCH);
}

static void a_copy_does_not_hide_a_recent_cause(void **state)
{
	const struct fault *fault = FAULT(.region = 1);
	struct vm_slot *vm = vm_after(CAUSE_RECLAIM, 5);

	(void)state;
	vm->marks[1] = 1 + CAUSE_SWAP_IN;
	assert_true(mark_outlasts_copy(vm, fault));
	assert_true(mark_outlasts_copy(vm_after(CAUSE_DISCARD, 5), fault));
	assert_false(mark_outlasts_copy(vm_after(CAUSE_SPLIT, 500), fault));
	assert_false(mark_outlasts_copy(vm_after(CAUSE_SPLIT, 5),
					FAULT(.region = 2)));
}

static void a_logged_write_outranks_a_mark_but_a_read_does_not(void **state)
{
	struct vm_slot *vm = vm_after(CAUSE_NUMA, 1);

	(void)state;
	assert_int_equal(refault_cause(vm, FAULT(.region = 1, .logged = true,
						 .write = true)),
			 CAUSE_DIRTY_LOG);
	assert_int_equal(refault_cause(vm, FAULT(.region = 1, .logged = true)),
			 CAUSE_NUMA);
}

static void an_old_change_of_slots_explains_no_refault(void **state)
{
	const struct fault *fault = FAULT(.region = 1);

	(void)state;
	assert_int_equal(refault_cause(vm_after(CAUSE_MEMSLOT, 5), fault),
			 CAUSE_MEMSLOT);
	assert_int_equal(refault_cause(vm_after(CAUSE_MEMSLOT, 500), fault),
			 CAUSE_UNKNOWN);
}

static void a_new_page_replaces_the_mark_of_a_slot(void **state)
{
	struct vm_slot *vm = vm_after(CAUSE_MEMSLOT, 5);

	(void)state;
	host_fault_cause(vm, HOST_FAULT(.region = 1));
	assert_int_equal(refault_cause(vm, FAULT(.region = 1)),
			 CAUSE_FIRST_TOUCH);

	vm = vm_after(CAUSE_MEMSLOT, 5);
	host_fault_cause(vm, FAULT(.region = 1, .met = CAUSE_USERFAULTFD));
	assert_int_equal(refault_cause(vm, FAULT(.region = 1)),
			 CAUSE_USERFAULTFD);
}

/* Sweeps each second, as the command would, and returns the cause of a refault. */
static enum cause refault_after(struct vm_slot *vm, unsigned int from,
				unsigned int to)
{
	for (unsigned int second = from; second <= to; second++)
		marks_sweep(vm, NOW + second * SECOND);
	return refault_cause(vm, &(struct fault){ .now_ns = NOW + to * SECOND,
						  .region = 2 });
}

static void a_new_page_explains_refaults_for_a_minute_or_two(void **state)
{
	struct vm_slot *vm = vm_after(CAUSE_KSM, 5);

	(void)state;
	host_fault_cause(vm, HOST_FAULT(.region = 2));
	assert_int_equal(refault_after(vm, 0, 59), CAUSE_FIRST_TOUCH);
	assert_int_equal(refault_after(vm, 60, 119), CAUSE_UNKNOWN);

	/* A new mark gets its whole minute, even just before a sweep. */
	host_fault_cause(vm, FAULT(.region = 2, .met = CAUSE_USERFAULTFD));
	assert_int_equal(refault_after(vm, 120, 179), CAUSE_USERFAULTFD);
	assert_int_equal(refault_after(vm, 180, 239), CAUSE_UNKNOWN);
}

static void the_mark_of_an_invalidation_does_not_lapse(void **state)
{
	struct vm_slot *vm = vm_after(CAUSE_KSM, 5);

	(void)state;
	host_fault_cause(vm, HOST_FAULT(.region = 2));
	assert_int_equal(refault_after(vm, 0, 30), CAUSE_FIRST_TOUCH);
	vm->marks[2] = 1 + CAUSE_PROTECT;
	assert_int_equal(refault_after(vm, 31, 500), CAUSE_PROTECT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			landmarks_are_in_order_and_end_at_the_next_function),
		cmocka_unit_test(hidden_addresses_give_no_landmark),
		cmocka_unit_test(a_refault_is_charged_to_what_hit_its_region),
		cmocka_unit_test(
			a_fault_beside_an_invalidation_is_charged_to_it),
		cmocka_unit_test(
			reading_back_is_reclaim_only_while_reclaim_goes_on),
		cmocka_unit_test(a_page_that_was_read_ahead_is_no_first_touch),
		cmocka_unit_test(a_wait_for_userfaultfd_is_not_taken_for_swap),
		cmocka_unit_test(
			an_old_snapshot_does_not_explain_a_first_touch),
		cmocka_unit_test(nor_does_an_old_reclaim),
		cmocka_unit_test(
			a_logged_write_outranks_a_mark_but_a_read_does_not),
		cmocka_unit_test(a_copy_does_not_hide_a_recent_cause),
		cmocka_unit_test(an_old_change_of_slots_explains_no_refault),
		cmocka_unit_test(a_new_page_replaces_the_mark_of_a_slot),
		cmocka_unit_test(
			a_new_page_explains_refaults_for_a_minute_or_two),
		cmocka_unit_test(the_mark_of_an_invalidation_does_not_lapse),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
