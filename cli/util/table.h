/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_TABLE_H
#define UNSTALL_TABLE_H

#include <stdbool.h>
#include <stddef.h>

/* The bytes that need a backslash to stay text in Markdown. */
#define MARKDOWN_SPECIAL "\\|<[`*&~"

struct table;

/*
 * A column whose heading starts with '>' is aligned to the right. If no column has
 * a name, there is no line of headings.
 */
struct table *table_create(const char *const *headings, size_t nr_columns);

/* Takes one cell per column, NULL for an empty one, and escapes each. */
void table_add(struct table *table, const char *const *cells);

/* A line across all columns, which does not count towards their widths. */
void table_add_heading(struct table *table, const char *text);

/* These free the table. table_print() wraps the first column to fit @width. */
char *table_to_text(struct table *table);
void table_print(struct table *table, size_t width);
void table_print_markdown(struct table *table);

#endif
