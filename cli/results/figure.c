// SPDX-License-Identifier: GPL-2.0-only
/* Medians, spreads and ratios, and how they are written. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/results/figure.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

struct figure figure_of(json_t *samples)
{
	size_t nr = json_array_size(samples);
	AUTO_FREE double *sorted = xcalloc(nr, sizeof(*sorted));

	if (!nr)
		return (struct figure){};

	for (size_t i = 0; i < nr; i++)
		sorted[i] = json_number_value(json_array_get(samples, i));
	qsort(sorted, nr, sizeof(*sorted), compare_doubles);
	return (struct figure){
		.repeats = nr,
		.median = sorted[(nr - 1) / 2] / 2 + sorted[nr / 2] / 2,
		.min = sorted[0],
		.max = sorted[nr - 1],
	};
}

static bool has_word(const char *metric, const char *word)
{
	AUTO_FREE char *words = xasprintf("_%s_", metric);
	AUTO_FREE char *wanted = xasprintf("_%s_", word);

	return strstr(words, wanted);
}

bool metric_is_timed(const char *metric)
{
	static const char *const units[] = { "ns",  "us",     "ms",	"s",
					     "sec", "second", "seconds" };

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (has_word(metric, units[i]))
			return true;
	return false;
}

/* Whole numbers stay exact, and nothing but zero is written as 0. */
static char *format_number(double value)
{
	double size = fabs(value);

	if (size < 1e15 && (size >= 100 || value == floor(value)))
		return xasprintf("%.0f", value);
	return xasprintf("%.3g", value);
}

static char *format_scaled(double value, const char *const units[4])
{
	AUTO_FREE char *number = NULL;
	int i;

	/* From 999.5 on, three digits would round to 1000. */
	for (i = 0; i < 3 && fabs(value) >= 999.5; i++)
		value /= 1000;
	number = format_number(value);
	return xasprintf("%s%s", number, units[i]);
}

char *figure_format_value(const char *metric, double value)
{
	static const char *const times[] = { " ns", " us", " ms", " s" };
	static const char *const rates[] = { "", "k", "M", "G" };

	/* As in ns_over_no_vm: the ratio of two times has no unit. */
	if (has_word(metric, "over"))
		return format_number(value);
	if (has_word(metric, "bytes") && fabs(value) >= 1024)
		return text_size(value);
	if (has_word(metric, "ns"))
		return format_scaled(value, times);
	if (metric_is_timed(metric) && has_word(metric, "per"))
		return format_scaled(value, rates);
	return format_number(value);
}

char *figure_format(const char *metric, const struct figure *figure)
{
	double median = figure->median, reach;
	char *text;

	if (!figure->repeats)
		return xstrdup(MISSING);

	text = figure_format_value(metric, median);
	reach = fmax(figure->max - median, median - figure->min);
	if (reach > fabs(median)) {
		/* A percentage would hide the one repeat that went wrong. */
		AUTO_FREE char *min = figure_format_value(metric, figure->min);
		AUTO_FREE char *max = figure_format_value(metric, figure->max);

		append(&text, " ", "(%s to %s)", min, max);
	} else if (reach > 0) {
		append(&text, " ", "\u00b1%.0f%%",
		       ceil(100 * reach / fabs(median)));
	}
	return text;
}

static int decimals_for_ratio(double ratio)
{
	if (ratio < 2)
		return 2;
	if (ratio < 100)
		return 1;
	return 0;
}

char *figure_format_ratio(const struct figure *a, const struct figure *b)
{
	double low = fmin(a->median, b->median);
	double high = fmax(a->median, b->median);
	bool lower = b->median < a->median;
	double ratio;

	if (!a->repeats || !b->repeats || low < 0)
		return xstrdup(MISSING);
	if (low == high)
		return xstrdup("same");
	if (low == 0)
		return xstrdup(lower ? "to zero" : "from zero");

	ratio = high / low;
	return xasprintf("%.*fx %s", decimals_for_ratio(ratio), ratio,
			 lower ? "lower" : "higher");
}

bool figure_within_spread(const struct figure *a, const struct figure *b)
{
	return a->repeats && b->repeats && a->median != b->median &&
	       a->min <= b->max && b->min <= a->max;
}
