// SPDX-License-Identifier: GPL-2.0-only
/* The guess at which of a VMM's mappings are guest RAM. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cli/host/ram.h"
#include "cli/util/util.h"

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
		cmocka_unit_test(
			guest_ram_is_told_from_heap_stacks_and_libraries),
		cmocka_unit_test(
			qemus_ram_is_told_from_a_stack_that_it_touches),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
