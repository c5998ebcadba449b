// SPDX-License-Identifier: GPL-2.0-only
/* Turns the names and values of a result into words. */
#include <stdlib.h>
#include <string.h>

#include "cli/results/scenarios.h"
#include "cli/results/words.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

static char *look_up(const struct term *terms, const char *name)
{
	for (; terms->name; terms++)
		if (!strcmp(terms->name, name))
			return xstrdup(terms->words);
	return text_with_blanks(name);
}

char *words_for_phase(const char *phase)
{
	return look_up(phase_terms, phase);
}

char *words_for_metric(const char *metric)
{
	return look_up(metric_terms, metric);
}

char *words_for_count(const char *number, const char *noun)
{
	return xasprintf("%s %s%s", number, noun,
			 strcmp(number, "1") ? "s" : "");
}

static char *words_for_number(const struct number_term *term, uint64_t number)
{
	AUTO_FREE char *digits = xasprintf("%ju", (uintmax_t)number);
	AUTO_FREE char *amount = NULL;

	switch (term->kind) {
	case NUMBER_SIZE:
		amount = text_size(number);
		return xasprintf("%s%s%s", term->before, amount, term->after);
	case NUMBER_COUNT:
		amount = words_for_count(digits, term->after);
		return xasprintf("%s%s", term->before, amount);
	default:
		return xasprintf("%s%s%s", term->before, digits, term->after);
	}
}

static char *words_for_parameter(const char *name, const char *value)
{
	AUTO_FREE char *spelled = text_with_blanks(name);
	uint64_t number;
	const char *end = text_number(value, 10, &number);

	for (const struct value_term *term = value_terms; term->parameter;
	     term++)
		if (!strcmp(term->parameter, name) &&
		    !strcmp(term->value, value))
			return xstrdup(term->words);

	for (const struct number_term *term = number_terms; term->parameter;
	     term++)
		if (!strcmp(term->parameter, name) && end && !*end)
			return words_for_number(term, number);

	return xasprintf("%s %s", spelled, value);
}

char *words_for_parameters(json_t *parameters, json_t *except)
{
	char *text = NULL;
	const char *name;
	json_t *value;

	json_object_foreach(parameters, name, value) {
		AUTO_FREE char *words = NULL;

		if (json_object_get(except, name))
			continue;
		words = words_for_parameter(name, json_string_value(value));
		append(&text, ", ", "%s", words);
	}
	return text;
}

char *words_for_case(json_t *test_case, json_t *except)
{
	AUTO_FREE char *parameters = words_for_parameters(
		json_object_get(test_case, "parameters"), except);
	char *text = xstrdup(json_get_text(test_case, "scenario"));

	if (parameters)
		append(&text, ": ", "%s", parameters);
	return text;
}
