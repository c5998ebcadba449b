/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_VIEW_H
#define UNSTALL_VIEW_H

#include "cli/util/json.h"

/* What a sample can be sorted by. */
struct sort_key {
	char letter; /* in the live view */
	const char *name; /* for --sort */
	const char *figure; /* NULL for a member of the entry itself */
	const char *heading; /* NULL if it is not one of the table's figures */
};

const struct sort_key *sort_key_by_name(const char *name);
const struct sort_key *sort_key_by_letter(int letter);

/* Figures go from high to low, with the unknown last. */
void view_sort(json_t *sample, const struct sort_key *key);

/* A heading and one line for each VM; then what the reader should know. */
char *view_table(json_t *sample);
char *view_notes(json_t *sample);

#endif
