/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_VIEW_H
#define UNSTALL_VIEW_H

#include <stdbool.h>

#include "cli/util/json.h"

/* What a sample can be sorted by. */
struct sort_key {
	char letter; /* in the live view */
	const char *name; /* for --sort */
	const char *figure; /* NULL for a member of the entry itself */
	const char *heading; /* NULL if it is not one of the table's figures */
	bool minor; /* a narrow table can do without it */
};

struct layout {
	const struct sort_key *key;
	bool with_time, narrow;
};

const struct sort_key *sort_key_by_name(const char *name);
const struct sort_key *sort_key_by_letter(int letter);

/* Figures go from high to low, with the unknown last. */
void view_sort(json_t *sample, const struct sort_key *key);

/* A heading and one line for each VM; then what the reader should know. */
char *view_table(json_t *sample, const struct layout *layout);
char *view_notes(json_t *sample);

/* A line for each "cause" in an array of entries or episodes. */
char *view_meanings(json_t *entries);

/* Cells, which hold no blank. A value that is not a number gives a dash. */
char *view_rate(json_t *rate, bool inferred);
char *view_percent(json_t *percent);
char *view_seconds(json_t *seconds);
/* With '>' if only a part of it is known. */
char *view_stall_percent(json_t *entry);
/* The local time, from seconds since 1970. */
char *view_time(double seconds);

bool view_is_inferred(json_t *entry, const char *figure);

#endif
