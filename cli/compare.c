// SPDX-License-Identifier: GPL-2.0-only
/* unstall compare: two result files in one table. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/results/headline.h"
#include "cli/results/plot.h"
#include "cli/results/words.h"
#include "cli/util/file.h"
#include "cli/util/options.h"
#include "cli/util/overwrite.h"
#include "cli/util/table.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

#define MAX_ROWS_BYTES (1 << 20)

struct options {
	const char *paths[NR_SIDES];
	const char *plot, *rows;
	bool all, brief, markdown, tsv;
};

/* Which rows the table has. */
enum selection {
	SELECT_ALL,
	SELECT_BRIEF,
	SELECT_FROM_FILE,
	SELECT_HEADLINE
};

/* What the table showed that needs a word of explanation. */
struct marks {
	bool missing, emulated, within_spread, inferred, timed_once;
};

static const struct argp_option option_table[] = {
	{ "all", 'a', NULL, 0,
	  "show every figure, even of two files from 'unstall bench all'", 0 },
	{ "brief", 'b', NULL, 0, "show only faults per page and p99 latency",
	  0 },
	{ "rows", 'r', "FILE", 0,
	  "show the rows that FILE names, one 'LABEL | key=value ...' a line",
	  0 },
	{ "markdown", 'm', NULL, 0, "print the table as Markdown", 0 },
	{ "tsv", 't', NULL, 0,
	  "print each row for a script: the label; for each file the figure as shown, its median, minimum, maximum and number of repeats; the ratio",
	  0 },
	{ "plot", 'p', "FILE.svg", 0,
	  "draw the latency percentiles of the phases shown", 0 },
	{}
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;

	switch (key) {
	case 'a':
		options->all = true;
		return 0;
	case 'b':
		options->brief = true;
		return 0;
	case 'r':
		options->rows = arg;
		return 0;
	case 'm':
		options->markdown = true;
		return 0;
	case 't':
		options->tsv = true;
		return 0;
	case 'p':
		options->plot = arg;
		return 0;
	case ARGP_KEY_ARG:
		if (state->arg_num < NR_SIDES)
			options->paths[state->arg_num] = arg;
		return 0;
	case ARGP_KEY_END:
		if (state->arg_num != NR_SIDES)
			argp_error(state, "needs two result files, not %u",
				   state->arg_num);
		if (options->brief && options->rows)
			argp_error(
				state,
				"--brief and --rows both choose the rows; give one");
		if (options->all && (options->brief || options->rows))
			argp_error(
				state,
				"--all shows every row, so it takes no --brief or --rows");
		if (options->markdown && options->tsv)
			argp_error(
				state,
				"--markdown and --tsv both choose the format; give one");
		if (options->plot && !text_ends_with(options->plot, ".svg"))
			argp_error(
				state,
				"the plot is an SVG, so its name must end in .svg");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "A.json B.json",
	.doc = "Show two result files of 'unstall bench --json' side by side.\v"
	       "Exit status: 1 if a file is bad or holds a failed check or wrong bytes, 3 if the two are not comparable.",
};

/* Columns are named after the files, or after their paths if that is unclear. */
static void name_sides(struct comparison *comparison, const char *const *paths)
{
	bool alike = !strcmp(basename(paths[0]), basename(paths[1]));

	for (int side = 0; side < NR_SIDES; side++) {
		const char *path = paths[side];
		char *name = text_escape(alike ? path : basename(path));

		if (text_ends_with(name, ".json"))
			name[strlen(name) - strlen(".json")] = '\0';
		comparison->names[side] = name;
	}
}

static char *format_side(const struct row *row, int side, struct marks *marks)
{
	char *text = figure_format(row->metric, &row->figures[side]);

	if (row->figures[side].repeats == 1 && metric_is_timed(row->metric))
		marks->timed_once = true;
	if (!row->figures[side].repeats) {
		marks->missing = true;
	} else if (result_is_inferred(row->pair->cases[side], row->metric)) {
		append(&text, " ", "(i)");
		marks->inferred = true;
	}
	return text;
}

static char *format_ratio(const struct row *row, struct marks *marks)
{
	const struct figure *a = &row->figures[0], *b = &row->figures[1];
	char *text;

	if (!row->pair || !row->pair->comparable)
		return xstrdup(MISSING);

	text = figure_format_ratio(a, b);
	if (figure_within_spread(a, b)) {
		append(&text, " ", "~");
		marks->within_spread = true;
	}
	return text;
}

static char *format_label(const struct row *row)
{
	AUTO_FREE char *phase = words_for_phase(row->phase);
	AUTO_FREE char *metric = words_for_metric(row->metric);

	if (row->label)
		return xstrdup(row->label);
	return xasprintf("  %s: %s", phase, metric);
}

static void add_row(struct table *table, const struct row *row,
		    struct marks *marks)
{
	AUTO_FREE char *label = format_label(row);
	AUTO_FREE char *a = format_side(row, 0, marks);
	AUTO_FREE char *b = format_side(row, 1, marks);
	AUTO_FREE char *ratio = format_ratio(row, marks);

	if (row->pair && pair_is_emulated(row->pair) &&
	    metric_is_timed(row->metric)) {
		append(&label, " ", "*");
		marks->emulated = true;
	}
	table_add(table, (const char *[]){ label, a, b, ratio });
}

static struct table *make_table(const struct comparison *comparison,
				struct marks *marks)
{
	AUTO_FREE char *a = xasprintf(">%s", comparison->names[0]);
	AUTO_FREE char *b = xasprintf(">%s", comparison->names[1]);
	const char *headings[] = { "", a, b, "ratio" };
	struct table *table = table_create(headings, ARRAY_SIZE(headings));
	const struct pair *last = NULL;

	for (size_t i = 0; i < comparison->nr_rows; i++) {
		const struct row *row = &comparison->rows[i];

		if (!row->label && row->pair != last)
			table_add_heading(table, row->pair->title);
		last = row->pair;
		add_row(table, row, marks);
	}
	return table;
}

static void print_note(const struct options *options, const char *raw)
{
	AUTO_FREE char *safe = text_escape(raw);
	AUTO_FREE char *quoted = text_quote(safe, MARKDOWN_SPECIAL, '\\');

	if (options->markdown)
		printf("- %s\n", quoted);
	else
		text_print_wrapped(safe, PAGE_WIDTH, 4);
}

static void print_hosts(const struct options *options,
			const struct comparison *comparison, int side)
{
	json_auto_t *seen = json_object();
	json_t *run;
	size_t i;

	json_array_foreach(json_object_get(comparison->results[side], "runs"),
			   i, run) {
		AUTO_FREE char *host =
			result_describe_host(json_object_get(run, "host"));
		AUTO_FREE char *note =
			xasprintf("%s: %s", comparison->names[side], host);

		if (!json_object_get(seen, note))
			print_note(options, note);
		json_object_set_new(seen, note, json_null());
	}
}

static void print_shared(const struct options *options,
			 const struct comparison *comparison)
{
	const char *scenario;
	json_t *shared;

	json_object_foreach(comparison->shared, scenario, shared) {
		AUTO_FREE char *words = words_for_parameters(shared, NULL);
		AUTO_FREE char *note = NULL;

		if (!words)
			continue;
		note = xasprintf("Every case of %s: %s", scenario, words);
		print_note(options, note);
	}
}

static void print_guest(const struct options *options,
			const struct comparison *comparison)
{
	AUTO_FREE char *a = headline_describe_guest(comparison->results[0]);
	AUTO_FREE char *b = headline_describe_guest(comparison->results[1]);

	if (text_equal(a, b))
		print_note(options, a);
}

static void print_comparison(const struct options *options,
			     const struct comparison *comparison,
			     enum selection selection)
{
	struct marks marks = {};
	struct table *table = make_table(comparison, &marks);

	if (options->markdown)
		table_print_markdown(table);
	else
		table_print(table, PAGE_WIDTH);

	putchar('\n');
	for (int side = 0; side < NR_SIDES; side++)
		print_hosts(options, comparison, side);
	if (selection == SELECT_HEADLINE)
		print_guest(options, comparison);
	else if (selection != SELECT_FROM_FILE)
		print_shared(options, comparison);
	print_note(options, NOTE_FIGURES);
	if (marks.missing)
		print_note(options, "A dash stands for what was not measured.");
	if (marks.emulated)
		print_note(options, NOTE_EMULATED);
	if (marks.within_spread)
		print_note(
			options,
			"~ The ranges of the repeats overlap: this may be noise.");
	/* A slow host cuts the repeats short without being asked. */
	if (marks.timed_once && selection == SELECT_HEADLINE)
		print_note(
			options,
			"A time with no spread may have been taken only once, and its ratio may be noise.");
	if (marks.inferred)
		print_note(options, "(i) Inferred, not counted.");
}

static void print_tsv_side(const struct row *row, int side, struct marks *marks)
{
	const struct figure *figure = &row->figures[side];
	AUTO_FREE char *text = format_side(row, side, marks);

	if (figure->repeats)
		printf("\t%s\t%.15g\t%.15g\t%.15g\t%zu", text, figure->median,
		       figure->min, figure->max, figure->repeats);
	else
		fputs("\t\t\t\t\t", stdout);
}

/* A row that was not chosen by label is named by the keys that would choose it. */
static char *tsv_label(const struct row *row)
{
	json_t *test_case, *value;
	const char *key;
	char *label;

	if (row->label)
		return xstrdup(row->label);

	test_case = pair_case(row->pair);
	label = xasprintf("scenario=%s", json_get_text(test_case, "scenario"));
	json_object_foreach(json_object_get(test_case, "parameters"), key,
			    value)
		append(&label, " ", "%s=%s", key, json_string_value(value));
	append(&label, " ", "phase=%s metric=%s", row->phase, row->metric);
	return label;
}

static void print_tsv(const struct comparison *comparison)
{
	struct marks marks = {};

	for (size_t i = 0; i < comparison->nr_rows; i++) {
		const struct row *row = &comparison->rows[i];
		AUTO_FREE char *raw = tsv_label(row);
		AUTO_FREE char *label = text_escape(raw);
		AUTO_FREE char *ratio = format_ratio(row, &marks);

		fputs(label, stdout);
		for (int side = 0; side < NR_SIDES; side++)
			print_tsv_side(row, side, &marks);
		printf("\t%s\n", ratio);
	}
}

/* The exit status depends on all of both files, whichever rows were shown. */
static enum status judge(const struct comparison *comparison)
{
	enum status status = STATUS_OK;
	const char *why;
	json_t *unused;

	for (size_t i = 0; i < comparison->nr_pairs; i++) {
		const struct pair *pair = &comparison->pairs[i];
		const char *owner = comparison->names[pair->cases[0] ? 0 : 1];

		if (!pair->cases[0] || !pair->cases[1])
			report(0, "only %s has the case %s", owner,
			       pair->title);
	}
	json_object_foreach(comparison->conflicts, why, unused)
		status = report(STATUS_UNKNOWN, "not comparable: %s", why);

	for (int side = 0; side < NR_SIDES; side++) {
		AUTO_FREE char *prefix =
			xasprintf("%s: ", comparison->names[side]);

		if (result_report_checks(comparison->results[side], prefix))
			status = STATUS_FAILED;
	}
	return status;
}

static int choose_rows(struct comparison *comparison, const char *path)
{
	AUTO_FREE char *text = NULL;
	int err;

	err = file_read_text(path, MAX_ROWS_BYTES, &text);
	if (err)
		return err;
	return comparison_keep_chosen(comparison, text, path);
}

static enum selection selection_for(const struct options *options,
				    const struct comparison *comparison)
{
	if (options->brief)
		return SELECT_BRIEF;
	if (options->rows)
		return SELECT_FROM_FILE;
	if (!options->all && headline_is_result(comparison->results[0]) &&
	    headline_is_result(comparison->results[1]))
		return SELECT_HEADLINE;
	return SELECT_ALL;
}

static enum status compare(const struct options *options,
			   struct comparison *comparison)
{
	enum selection selection;
	enum status status;

	for (int side = 0; side < NR_SIDES; side++) {
		comparison->results[side] = result_load(options->paths[side]);
		if (!comparison->results[side])
			return STATUS_FAILED;
	}
	name_sides(comparison, options->paths);
	comparison_build(comparison);

	selection = selection_for(options, comparison);
	if (selection == SELECT_HEADLINE)
		comparison_keep_headline(comparison);
	if (selection == SELECT_BRIEF)
		comparison_keep_main(comparison);
	if (selection == SELECT_FROM_FILE &&
	    choose_rows(comparison, options->rows))
		return STATUS_FAILED;

	if (options->tsv)
		print_tsv(comparison);
	else
		print_comparison(options, comparison, selection);
	status = judge(comparison);
	if (options->plot && status == STATUS_UNKNOWN)
		return report(status, "%s was not drawn", options->plot);
	if (options->plot && plot_write(comparison, options->plot))
		return STATUS_FAILED;
	return status;
}

static enum status check_plot(const struct options *options)
{
	const char *inputs[] = { options->paths[0], options->paths[1],
				 options->rows };

	if (!options->plot)
		return STATUS_OK;
	for (size_t i = 0; i < ARRAY_SIZE(inputs); i++)
		if (overwrite_check(inputs[i], options->plot))
			return STATUS_MISUSE;
	if (file_check_writable(options->plot))
		return STATUS_FAILED;
	return STATUS_OK;
}

enum status compare_main(int argc, char **argv)
{
	struct comparison comparison = {};
	struct options options = {};
	enum status status;

	options_parse(&argp, argc, argv, &options);
	status = check_plot(&options);
	if (status)
		return status;
	status = compare(&options, &comparison);
	comparison_destroy(&comparison);
	return status;
}
