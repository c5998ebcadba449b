// SPDX-License-Identifier: GPL-2.0-only
/* Aligned tables. Nothing is ever cut: what is too wide is wrapped, or sticks out. */
#include <errno.h>
#include <libsmartcols.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/util/json.h"
#include "cli/util/table.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

#define COLUMN_GAP "  "
/* Narrower labels are harder to read than a table that is too wide. */
#define MIN_LABEL_WIDTH 30
#define WRAP_INDENT 4

struct table {
	/* Each is an array of escaped cells, or the text of a heading. */
	json_t *rows;
	size_t nr_columns;
	bool aligns_right[];
};

struct table *table_create(const char *const *headings, size_t nr_columns)
{
	struct table *table =
		xmalloc(sizeof(*table) + nr_columns * sizeof(bool));
	AUTO_FREE const char **names = xcalloc(nr_columns, sizeof(*names));
	bool any_name = false;

	table->rows = json_array();
	table->nr_columns = nr_columns;
	for (size_t i = 0; i < nr_columns; i++) {
		table->aligns_right[i] = headings[i][0] == '>';
		names[i] = text_after(headings[i], ">") ?: headings[i];
		if (*names[i])
			any_name = true;
	}
	if (any_name)
		table_add(table, names);
	return table;
}

void table_add(struct table *table, const char *const *cells)
{
	json_t *row = json_array();

	for (size_t i = 0; i < table->nr_columns; i++)
		json_array_append_new(row, json_text(cells[i] ?: ""));
	json_array_append_new(table->rows, row);
}

void table_add_heading(struct table *table, const char *text)
{
	json_array_append_new(table->rows, json_text(text));
}

static void table_destroy(struct table *table)
{
	json_decref(table->rows);
	free(table);
}

/* A heading has no cells, and so gives "". */
static const char *cell_of(json_t *row, size_t column)
{
	return json_string_value(json_array_get(row, column)) ?: "";
}

/* What the other columns leave of @width for the first. */
static size_t label_width(const struct table *table, size_t width)
{
	size_t used = 0, i;
	json_t *row;

	for (size_t column = 1; column < table->nr_columns; column++) {
		size_t widest = 0;

		json_array_foreach(table->rows, i, row)
			widest = MAX(widest, text_width(cell_of(row, column)));
		used += strlen(COLUMN_GAP) + widest;
	}
	if (used + MIN_LABEL_WIDTH > width)
		return MIN_LABEL_WIDTH;
	return width - used;
}

/* Gives each further line of a long label or heading a row of its own. */
static void wrap_rows(struct table *table, size_t width)
{
	size_t for_label = label_width(table, width), i;
	json_t *wrapped = json_array(), *row;

	json_array_foreach(table->rows, i, row) {
		const char *heading = json_string_value(row);
		AUTO_FREE char *lines = NULL;
		char *rest, *line;

		if (heading) {
			lines = text_wrap(heading, width, WRAP_INDENT);
			rest = lines;
			while ((line = text_next_line(&rest)))
				json_array_append_new(wrapped, json_text(line));
			continue;
		}

		lines = text_wrap(cell_of(row, 0), for_label, WRAP_INDENT);
		rest = lines;
		json_array_set_new(row, 0, json_text(strsep(&rest, "\n")));
		json_array_append(wrapped, row);
		while ((line = text_next_line(&rest)))
			json_array_append_new(wrapped, json_pack("[s]", line));
	}
	json_decref(table->rows);
	table->rows = wrapped;
}

/* Returns a line for each row. Those of the headings are blank. */
static char *align_rows(const struct table *table)
{
	struct libscols_table *scols = allocated(scols_new_table());
	char *text = NULL;
	json_t *row;
	size_t i;

	scols_table_set_termforce(scols, SCOLS_TERMFORCE_NEVER);
	if (scols_table_set_column_separator(scols, COLUMN_GAP))
		out_of_memory();
	scols_table_enable_noencoding(scols, 1);
	/* The library prints no headings above no rows, so ours are a row. */
	scols_table_enable_noheadings(scols, 1);
	for (i = 0; i < table->nr_columns; i++)
		allocated(scols_table_new_column(
			scols, "", 0,
			table->aligns_right[i] ? SCOLS_FL_RIGHT : 0));

	json_array_foreach(table->rows, i, row) {
		struct libscols_line *line =
			allocated(scols_table_new_line(scols, NULL));

		for (size_t column = 0; column < table->nr_columns; column++)
			scols_line_refer_data(line, column,
					      xstrdup(cell_of(row, column)));
	}

	/* The library does not notice if the string could not grow. */
	errno = 0;
	if (scols_print_table_to_string(scols, &text) || errno == ENOMEM)
		out_of_memory();
	scols_unref_table(scols);
	return text;
}

char *table_to_text(struct table *table)
{
	AUTO_FREE char *aligned = align_rows(table);
	size_t size = strlen(aligned) + 1, i;
	char *text, *out, *rest = aligned;
	json_t *row;

	json_array_foreach(table->rows, i, row)
		size += json_string_length(row) + 1;

	text = xcalloc(size, 1);
	out = text;
	json_array_foreach(table->rows, i, row) {
		const char *line = text_next_line(&rest) ?: "";
		size_t len;

		if (json_is_string(row))
			line = json_string_value(row);
		len = strlen(line);
		while (len && line[len - 1] == ' ')
			len--;
		out = mempcpy(out, line, len);
		*out++ = '\n';
	}
	table_destroy(table);
	return text;
}

void table_print(struct table *table, size_t width)
{
	AUTO_FREE char *text = NULL;

	if (!json_array_size(table->rows)) {
		table_destroy(table);
		return;
	}
	wrap_rows(table, width);
	text = table_to_text(table);
	fputs(text, stdout);
}

static void print_markdown_row(const struct table *table, json_t *row)
{
	for (size_t i = 0; i < table->nr_columns; i++) {
		const char *cell = cell_of(row, i);
		AUTO_FREE char *quoted = NULL;

		if (i == 0 && json_is_string(row))
			cell = json_string_value(row);
		quoted = text_quote(cell, MARKDOWN_SPECIAL, '\\');
		printf("| %s ", quoted);
	}
	puts("|");
}

void table_print_markdown(struct table *table)
{
	print_markdown_row(table, json_array_get(table->rows, 0));
	for (size_t i = 0; i < table->nr_columns; i++)
		fputs(table->aligns_right[i] ? "|---:" : "|---", stdout);
	puts("|");
	for (size_t i = 1; i < json_array_size(table->rows); i++)
		print_markdown_row(table, json_array_get(table->rows, i));
	table_destroy(table);
}
