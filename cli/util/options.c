// SPDX-License-Identifier: GPL-2.0-only
/* Option values, as people type them. */
#include <stdlib.h>
#include <string.h>

#include "cli/util/options.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

void options_parse(const struct argp *argp, int argc, char **argv, void *input)
{
	/* On every other error, argp explains and exits by itself. */
	if (argp_parse(argp, argc, argv, 0, NULL, input))
		out_of_memory();
}

uint64_t option_duration(struct argp_state *state, const char *text)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = {
		{ "", 1 },   { "ms", 0.001 }, { "s", 1 },
		{ "m", 60 }, { "min", 60 },   { "h", 3600 },
	};
	char *unit;
	double number = strtod(text, &unit);

	if (*unit == ' ')
		unit++;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		double seconds = number * units[i].seconds;

		if (!strcasecmp(unit, units[i].name) && seconds >= 0.01 &&
		    seconds <= 86400)
			return seconds * NSEC_PER_SEC;
	}
	argp_error(
		state,
		"'%s' is not a time between 10ms and 24h, such as 2, 500ms or 5m",
		text);
	return 0;
}

uint64_t option_count(struct argp_state *state, const char *text)
{
	uint64_t count = 0;
	const char *end = text_number(text, 10, &count);

	if (!end || *end || !count)
		argp_error(state, "'%s' is not a whole number above 0", text);
	return count;
}
