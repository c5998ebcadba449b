// SPDX-License-Identifier: GPL-2.0-only
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cli/util/text.h"
#include "cli/util/util.h"

static void only_plain_utf8_survives_escaping(void **state)
{
	static const char *const cases[][2] = {
		{ "web-1 \"a\\b\"", "web-1 \"a\\b\"" },
		{ "caf\xc3\xa9 \xe6\x97\xa5 \xf0\x9f\x90\xa7",
		  "caf\xc3\xa9 \xe6\x97\xa5 \xf0\x9f\x90\xa7" },
		{ "\t\n\033[2J\x7f", "\\x09\\x0a\\x1b[2J\\x7f" },
		{ "\xc2\x9b", "\\xc2\\x9b" }, /* CSI */
		{ "\xe2\x80\xae", "\\xe2\\x80\\xae" }, /* right to left */
		{ "\xc0\xaf", "\\xc0\\xaf" }, /* overlong */
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" }, /* surrogate */
		{ "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" }, /* too high */
		{ "\xe2\x80\xa8", "\\xe2\\x80\\xa8" }, /* line separator */
		{ "\xef\xbf\xbf", "\\xef\\xbf\\xbf" }, /* not allowed in XML */
		{ "\xe6\x97", "\\xe6\\x97" }, /* cut short */
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *once = text_escape(cases[i][0]);
		AUTO_FREE char *twice = text_escape(once);

		assert_string_equal(once, cases[i][1]);
		assert_string_equal(twice, once);
	}
}

static void lines_lose_either_ending(void **state)
{
	char text[] = "a\r\n\nb", *rest = text;

	(void)state;
	assert_string_equal(text_next_line(&rest), "a");
	assert_string_equal(text_next_line(&rest), "");
	assert_string_equal(text_next_line(&rest), "b");
	assert_null(text_next_line(&rest));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_plain_utf8_survives_escaping),
		cmocka_unit_test(lines_lose_either_ending),
	};

	if (text_init())
		return 1;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
