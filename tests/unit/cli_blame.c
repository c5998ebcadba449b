// SPDX-License-Identifier: GPL-2.0-only
/* From a stock kernel's tracepoints to a VM and a cause. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "cli/util/util.h"
#include "cli/watch/blame.h"

#define MIB (1ULL << 20)
#define KSMD 30

static const char kallsyms[] = "1000 t shrink_folio_list\n"
			       "2000 T migrate_pages\n"
			       "3000 T migrate_misplaced_folio\n"
			       "4000 t compact_zone.isra.0\n"
			       "5000 t khugepaged\n"
			       "6000 T __split_huge_pmd\n"
			       "7000 t kswapd_run\n"
			       "9000 t last\t[kvm]\n"
			       "8000 t kvm_mmu_notifier_clear_young\t[kvm]\n";

static FILE *open_text(const char *text)
{
	return fmemopen((char *)text, strlen(text), "r");
}

static enum cause cause_of(const char *symbols, uint64_t inner, uint64_t outer)
{
	const uint64_t addresses[] = { 0x8010, inner, outer, 0x7010 };
	FILE *file = open_text(symbols);
	struct landmarks landmarks;
	enum cause cause;

	landmarks_parse(&landmarks, file);
	fclose(file);
	cause = stack_cause(&landmarks,
			    (struct stack){ addresses, ARRAY_SIZE(addresses) });
	landmarks_destroy(&landmarks);
	return cause;
}

static void the_innermost_motive_is_the_cause(void **state)
{
	(void)state;
	assert_int_equal(cause_of(kallsyms, 0x2010, 0x3010), CAUSE_NUMA);
	assert_int_equal(cause_of(kallsyms, 0x6010, 0x1010), CAUSE_RECLAIM);
	assert_int_equal(cause_of(kallsyms, 0x4010, 0x5010), CAUSE_MIGRATION);
	assert_int_equal(cause_of(kallsyms, 0x6010, 0x7010), CAUSE_SPLIT);
	assert_int_equal(cause_of(kallsyms, 0x7010, 0x7010), CAUSE_OTHER);
}

static void hidden_symbols_leave_only_thread_names(void **state)
{
	(void)state;
	assert_int_equal(cause_of("0000 t shrink_folio_list\n0000 t a\n", 0, 0),
			 CAUSE_UNKNOWN);
	assert_int_equal(task_cause("kswapd1"), CAUSE_RECLAIM);
	assert_int_equal(task_cause("CPU 0/KVM"), CAUSE_UNKNOWN);
}

/* Their RAM overlaps from 20 to 30 MiB. */
static struct watched vms[2];

static int make_vms(void **state)
{
	static struct range ram[] = { { 10 * MIB, 30 * MIB },
				      { 20 * MIB, 40 * MIB } };

	(void)state;
	for (int i = 0; i < 2; i++)
		vms[i] = (struct watched){ .vm.pid = 100 + i,
					   .ram = { &ram[i], 1 } };
	return 0;
}

static void invalidate(pid_t pid, enum cause cause, uint64_t mib)
{
	struct event event = {
		EVENT_INVALIDATION, pid, { mib * MIB, (mib + 2) * MIB }, cause
	};

	blame(vms, ARRAY_SIZE(vms), &event);
}

static void assert_hits(uint64_t first, uint64_t second, uint64_t doubtful)
{
	assert_int_equal(vms[0].traced.value[STAT_INVALIDATIONS], first);
	assert_int_equal(vms[1].traced.value[STAT_INVALIDATIONS], second);
	assert_int_equal(vms[0].doubtful, doubtful);
	assert_int_equal(vms[1].doubtful, doubtful);
}

static void only_the_part_in_guest_ram_counts(void **state)
{
	(void)state;
	invalidate(KSMD, CAUSE_KSM, 9);
	invalidate(KSMD, CAUSE_KSM, 50);
	assert_hits(1, 0, 0);
	assert_int_equal(vms[0].traced.value[STAT_ZAPPED], MIB / getpagesize());
}

static void direct_reclaim_is_charged_to_its_victim(void **state)
{
	(void)state;
	invalidate(100, CAUSE_RECLAIM, 35);
	assert_hits(0, 1, 0);
}

static void a_monitor_discards_only_its_own_memory(void **state)
{
	(void)state;
	invalidate(100, CAUSE_DISCARD, 35);
	invalidate(101, CAUSE_DISCARD, 25);
	assert_hits(0, 1, 0);
}

static void a_shared_address_is_charged_to_nobody(void **state)
{
	(void)state;
	invalidate(KSMD, CAUSE_KSM, 25);
	assert_hits(0, 0, 1);
}

static void assert_guess(const char *maps, bool qemu, uint64_t start,
			 uint64_t end)
{
	AUTO_FREE char *text = xstrdup(maps);
	struct ram ram;

	ram_parse(&ram, text, qemu);
	assert_int_equal(ram.nr, 1);
	assert_int_equal(ram.ranges[0].start, start);
	assert_int_equal(ram.ranges[0].end, end);
	ram_destroy(&ram);
}

static void guest_ram_is_told_from_heap_stacks_and_libraries(void **state)
{
	(void)state;
	assert_guess(
		"01000000-09000000 rw-p 0 00:00 0 [heap]\n"
		"10000000-10800000 rw-p 0 00:00 0\n"
		"20000000-21000000 rw-s 0 00:01 9 /memfd:ram (deleted)\n"
		"21000000-22000000 r--s 0 00:01 9 /memfd:ram (deleted)\n"
		"22000000-30000000 ---p 0 00:00 0\n"
		"30000000-40000000 r--p 0 08:01 7 /usr/lib/locale/locale-archive\n",
		false, 0x20000000, 0x22000000);
}

static void qemus_ram_is_told_from_a_stack_that_it_touches(void **state)
{
	(void)state;
	assert_guess("10000000-13000000 rw-p 0 00:00 0\n" /* a thread's heap */
		     "13000000-14000000 ---p 0 00:00 0\n"
		     "20000000-20800000 rw-p 0 00:00 0\n" /* a stack */
		     "20800000-20801000 ---p 0 00:00 0\n"
		     "2f800000-30000000 rw-p 0 00:00 0\n" /* another */
		     "30000000-38000000 rw-p 0 00:00 0\n"
		     "38000000-38001000 ---p 0 00:00 0\n"
		     "40000000-48000000 rw-p 0 00:00 0\n", /* a disk's cache */
		     true, 0x30000000, 0x38000000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_innermost_motive_is_the_cause),
		cmocka_unit_test(hidden_symbols_leave_only_thread_names),
		cmocka_unit_test_setup(only_the_part_in_guest_ram_counts,
				       make_vms),
		cmocka_unit_test_setup(direct_reclaim_is_charged_to_its_victim,
				       make_vms),
		cmocka_unit_test_setup(a_monitor_discards_only_its_own_memory,
				       make_vms),
		cmocka_unit_test_setup(a_shared_address_is_charged_to_nobody,
				       make_vms),
		cmocka_unit_test(
			guest_ram_is_told_from_heap_stacks_and_libraries),
		cmocka_unit_test(
			qemus_ram_is_told_from_a_stack_that_it_touches),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
