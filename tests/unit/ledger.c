// SPDX-License-Identifier: GPL-2.0-only
/* The torture's judge of what a word may hold. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include "runner/guest/ledger.h"

#include <cmocka.h>

static struct ledger ledger;
static uint64_t words[LEDGER_PLAYERS];
static const struct ledger_visit visit = { .ledger = &ledger, .words = words };

static int start_afresh(void **state)
{
	(void)state;
	memset(&ledger, 0, sizeof(ledger));
	memset(words, 0, sizeof(words));
	return 0;
}

static void next_epoch(void)
{
	ledger_page(&visit)->epoch++;
}

static bool accepts(uint64_t word)
{
	words[0] = word;
	return ledger_read(&visit, 0);
}

static uint64_t write_word(void)
{
	ledger_write(&visit);
	return words[0];
}

static void only_the_last_write_is_accepted(void **state)
{
	uint64_t old = write_word(), new = write_word();

	(void)state;
	assert_true(accepts(new));
	assert_false(ledger.error.seen);
	assert_false(accepts(old));
	assert_false(accepts(0));
	assert_false(accepts(ledger_word(&visit, 0, 3)));
	assert_false(accepts(ledger_word(&visit, 1, 2)));
	assert_int_equal(ledger.error.word, old);
}

static void a_discard_allows_both_until_it_ends(void **state)
{
	uint64_t word = write_word();

	(void)state;
	next_epoch();
	assert_true(accepts(word));
	assert_true(accepts(0));
	next_epoch();
	assert_false(accepts(word));
	assert_true(accepts(0));
}

static void a_write_during_a_discard_may_last_until_the_next(void **state)
{
	uint64_t word;

	(void)state;
	next_epoch();
	word = write_word();
	next_epoch();
	assert_true(accepts(word));
	assert_true(accepts(0));
	next_epoch();
	next_epoch();
	assert_false(accepts(word));
}

static void a_write_after_a_discard_must_last(void **state)
{
	(void)state;
	next_epoch();
	next_epoch();
	assert_true(accepts(write_word()));
	assert_false(accepts(0));
}

#define TEST(name) cmocka_unit_test_setup(name, start_afresh)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(only_the_last_write_is_accepted),
		TEST(a_discard_allows_both_until_it_ends),
		TEST(a_write_during_a_discard_may_last_until_the_next),
		TEST(a_write_after_a_discard_must_last),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
