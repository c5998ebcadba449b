/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_FIGURE_H
#define UNSTALL_FIGURE_H

#include <jansson.h>
#include <stdbool.h>

/* What stands in a table for a value that was not measured. */
#define MISSING "-"

/* Tables and notes fit in this many columns. */
#define PAGE_WIDTH 100

#define NOTE_FIGURES \
	"Each figure is the median of its repeats; \u00b1 is how far from it the farthest one was."
#define NOTE_EMULATED \
	"* Timed under emulation: not a hardware result. Only ratios mean anything."

/* One metric over the repeats of a phase. Unknown if there are none. */
struct figure {
	size_t repeats;
	double median, min, max;
};

/* @samples is an array of numbers, or NULL. */
struct figure figure_of(json_t *samples);

/* Whether the metric depends on the clock, and so on emulation. */
bool metric_is_timed(const char *metric);

/* Three digits, scaled to a handy unit if the metric's name gives one. */
char *figure_format_value(const char *metric, double value);

/* The median, and how far from it the farthest repeat was. */
char *figure_format(const char *metric, const struct figure *figure);

/* How @b relates to @a, in words that leave no doubt about the direction. */
char *figure_format_ratio(const struct figure *a, const struct figure *b);

/* Whether the medians differ but the ranges of the repeats overlap. */
bool figure_within_spread(const struct figure *a, const struct figure *b);

#endif
