// SPDX-License-Identifier: GPL-2.0-only
/* Aligned tables. Nothing is ever cut to fit a terminal. */
#include <errno.h>
#include <libsmartcols.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/util/table.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

struct table {
	struct libscols_table *scols;
	size_t nr_columns;
};

struct table *table_create(const char *const *headings, size_t nr_columns)
{
	struct table *table = xmalloc(sizeof(*table));

	table->scols = allocated(scols_new_table());
	table->nr_columns = nr_columns;
	scols_table_set_termforce(table->scols, SCOLS_TERMFORCE_NEVER);
	if (scols_table_set_column_separator(table->scols, "  "))
		out_of_memory();
	scols_table_enable_noencoding(table->scols, 1);
	/* The library prints no headings above no rows; ours are a row. */
	scols_table_enable_noheadings(table->scols, 1);

	AUTO_FREE const char **names = xcalloc(nr_columns, sizeof(*names));

	for (size_t i = 0; i < nr_columns; i++) {
		bool right = headings[i][0] == '>';

		names[i] = headings[i] + right;
		allocated(scols_table_new_column(table->scols, "", 0,
						 right ? SCOLS_FL_RIGHT : 0));
	}
	table_add(table, names);
	return table;
}

void table_add(struct table *table, const char *const *cells)
{
	struct libscols_line *line =
		allocated(scols_table_new_line(table->scols, NULL));

	for (size_t i = 0; i < table->nr_columns; i++)
		scols_line_refer_data(line, i, text_escape(cells[i] ?: ""));
}

static void table_destroy(struct table *table)
{
	scols_unref_table(table->scols);
	free(table);
}

char *table_to_text(struct table *table)
{
	AUTO_FREE char *padded = NULL;
	char *text, *out, *rest, *line;

	/* The library does not notice if the string could not grow. */
	errno = 0;
	if (scols_print_table_to_string(table->scols, &padded) ||
	    errno == ENOMEM)
		out_of_memory();
	table_destroy(table);

	out = text = xcalloc(strlen(padded) + 2, 1);
	for (rest = padded; (line = text_next_line(&rest));) {
		size_t len = strlen(line);

		while (len && line[len - 1] == ' ')
			len--;
		out = mempcpy(out, line, len);
		*out++ = '\n';
	}
	return text;
}

void table_print(struct table *table)
{
	AUTO_FREE char *text = table_to_text(table);

	fputs(text, stdout);
}

static void print_markdown_line(struct table *table, size_t n)
{
	struct libscols_line *line = scols_table_get_line(table->scols, n);

	for (size_t i = 0; i < table->nr_columns; i++) {
		struct libscols_cell *cell = scols_line_get_cell(line, i);
		AUTO_FREE char *quoted = text_quote(scols_cell_get_data(cell),
						    MARKDOWN_SPECIAL, '\\');

		printf("| %s ", quoted);
	}
	puts("|");
}

void table_print_markdown(struct table *table)
{
	print_markdown_line(table, 0);
	for (size_t i = 0; i < table->nr_columns; i++) {
		struct libscols_column *column =
			scols_table_get_column(table->scols, i);

		printf("|---%s", scols_column_is_right(column) ? ":" : "");
	}
	puts("|");
	for (size_t n = 1; n < scols_table_get_nlines(table->scols); n++)
		print_markdown_line(table, n);
	table_destroy(table);
}
