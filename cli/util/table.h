/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_TABLE_H
#define UNSTALL_TABLE_H

#include <stdbool.h>
#include <stddef.h>

/* The bytes that need a backslash to stay text in Markdown. */
#define MARKDOWN_SPECIAL "\\|<[`*&~"

struct table;

/* A heading that starts with '>' aligns its column to the right. */
struct table *table_create(const char *const *headings, size_t nr_columns);

/* Takes one cell per column, NULL for an empty one, and escapes each. */
void table_add(struct table *table, const char *const *cells);

/* These free the table. */
char *table_to_text(struct table *table);
void table_print(struct table *table);
void table_print_markdown(struct table *table);

#endif
