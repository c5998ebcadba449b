// SPDX-License-Identifier: GPL-2.0-only
/* Every data check rests on page_check() noticing what is wrong. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "runner/guest/page.h"

#define ID 77
#define GENERATION 3

static uint64_t page[512];

static int fill_page(void **state)
{
	(void)state;
	page[0] = page_stamp(ID, GENERATION);
	page_fill_body(page, sizeof(page), ID);
	return 0;
}

static void each_wrong_byte_counts_once(void **state)
{
	(void)state;
	for (size_t i = 0; i < sizeof(page); i++) {
		assert_int_equal(page_check(page, sizeof(page), ID, GENERATION),
				 i);
		((unsigned char *)page)[i] ^= 1U << (i % 8);
	}
}

static void stale_misplaced_and_discarded_pages_are_wrong(void **state)
{
	(void)state;
	assert_true(page_check(page, sizeof(page), ID, GENERATION + 1));
	assert_true(page_check(page, sizeof(page[0]), ID + 1, GENERATION));
	memset(page, 0, sizeof(page));
	assert_true(page_check(page, sizeof(page[0]), ID, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(each_wrong_byte_counts_once, fill_page),
		cmocka_unit_test_setup(
			stale_misplaced_and_discarded_pages_are_wrong,
			fill_page),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
