// SPDX-License-Identifier: GPL-2.0-only
/* Sizes read as people type them. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "runner/harness/options.h"
#include "runner/harness/util.h"

/* Last, because its fail() macro would hide a declaration above. */
#include <cmocka.h>

static void every_spelling_of_a_unit_is_binary(void **state)
{
	static const struct {
		const char *text;
		uint64_t bytes;
	} cases[] = {
		{ "0", 0 },
		{ "4096", 4096 },
		{ "010", 10 },
		{ "7B", 7 },
		{ "4k", 4 * KIB },
		{ "512M", 512 * MIB },
		{ "512mb", 512 * MIB },
		{ "1g", GIB },
		{ "2GiB", 2 * GIB },
		{ "2 GiB", 2 * GIB },
		{ "1.5G", 1536 * MIB },
		{ "0.25t", 256 * GIB },
		{ "18446744073709551615", UINT64_MAX },
	};
	uint64_t bytes;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (parse_size(cases[i].text, &bytes) ||
		    bytes != cases[i].bytes)
			fail_msg("'%s' is misread", cases[i].text);
	}
}

static void nonsense_is_refused(void **state)
{
	static const char *const cases[] = {
		"",    "M",	"-1", "+1",  " 1",  "1 ",   "1X",   "1MM",
		"1Mi", "1GiBs", "1.", ".5G", "1.5", "1,5G", "0x10", "1e3",
	};
	uint64_t bytes;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (parse_size(cases[i], &bytes) != -EINVAL)
			fail_msg("'%s' is accepted", cases[i]);
	}
}

static void overflow_does_not_wrap(void **state)
{
	uint64_t value;

	(void)state;
	assert_int_equal(parse_size("16777216T", &value), -ERANGE);
	assert_int_equal(parse_size("18446744073709551616", &value), -ERANGE);
	assert_int_equal(parse_number("18446744073709551616", &value), -ERANGE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_spelling_of_a_unit_is_binary),
		cmocka_unit_test(nonsense_is_refused),
		cmocka_unit_test(overflow_does_not_wrap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
