// SPDX-License-Identifier: GPL-2.0-only
/* The tables of unstall bench. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/results/benchmark.h"
#include "cli/results/headline.h"
#include "cli/results/listing.h"
#include "cli/results/words.h"
#include "cli/util/table.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

struct listing {
	enum listing_rows rows;

	/* The case that is being printed. */
	json_t *test_case;
	bool emulated;
	struct table *table;

	/* What the tables have shown, and so what the notes must explain. */
	bool any_figure, any_emulated_time, any_left_out;
};

/* @key is for the last column, and may be NULL. */
static void add_row(struct listing *listing, const char *words,
		    const char *metric, const struct figure *figure,
		    const char *key)
{
	AUTO_FREE char *label = xasprintf("  %s", words);
	AUTO_FREE char *value = NULL;

	if (!figure->repeats) {
		table_add(listing->table,
			  (const char *[]){ label, "not measured", key });
		return;
	}

	if (listing->emulated && metric_is_timed(metric)) {
		append(&label, " ", "*");
		listing->any_emulated_time = true;
	}
	if (result_is_inferred(listing->test_case, metric))
		append(&label, " ", "(inferred)");
	value = figure_format(metric, figure);
	table_add(listing->table, (const char *[]){ label, value, key });
	listing->any_figure = true;
}

static void add_key_rows(struct listing *listing, const struct key_row *row)
{
	for (; row->figure; row++) {
		struct named_figure named =
			benchmark_figure(listing->test_case, row->figure);

		if (!named.phase_was_run)
			continue;
		if (row->optional && !named.figure.repeats)
			continue;
		add_row(listing, row->label, named.metric, &named.figure, NULL);
		listing->any_left_out = true;
	}
}

/* --all also gives the names by which JSON and compare --rows know a figure. */
static void add_phase_rows(struct listing *listing, const char *name,
			   json_t *phase)
{
	json_t *metrics = json_object_get(phase, "metrics"), *samples;
	bool with_names = listing->rows == LISTING_ALL_ROWS;
	AUTO_FREE char *words = words_for_phase(name);
	AUTO_FREE char *heading = xasprintf("  %s", words);
	const char *metric;

	if (with_names)
		append(&heading, " ", "[%s]", name);
	table_add_heading(listing->table, heading);

	json_object_foreach(metrics, metric, samples) {
		AUTO_FREE char *metric_words = words_for_metric(metric);
		AUTO_FREE char *label = xasprintf("  %s", metric_words);
		AUTO_FREE char *key = xasprintf("[%s]", metric);
		struct figure figure = figure_of(samples);

		add_row(listing, label, metric, &figure,
			with_names ? key : NULL);
	}
}

static void print_checks(json_t *owner)
{
	static const struct {
		const char *verdict, *heading;
	} kinds[] = {
		{ "pass", "passed" },
		{ "fail", "FAILED" },
		{ "skip", "skipped" },
	};
	json_t *checks = json_object_get(owner, "checks");

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		size_t nr;
		AUTO_FREE char *names =
			result_name_checks(checks, kinds[i].verdict, &nr);
		AUTO_FREE char *line = NULL;

		if (!nr)
			continue;
		line = xasprintf("  %s: %s", kinds[i].heading, names);
		text_print_wrapped(line, PAGE_WIDTH, 4);
	}
}

static void print_case(struct listing *listing, json_t *test_case)
{
	const struct benchmark *benchmark = benchmark_of(test_case);
	json_t *phases = json_object_get(test_case, "phases"), *phase;
	AUTO_FREE char *title = words_for_case(test_case, NULL);
	const char *name;

	listing->test_case = test_case;
	listing->table = table_create((const char *[]){ "", ">", "" }, 3);
	if (benchmark && listing->rows == LISTING_KEY_ROWS) {
		add_key_rows(listing, benchmark->rows);
	} else {
		json_object_foreach(phases, name, phase)
			add_phase_rows(listing, name, phase);
	}

	putchar('\n');
	text_print_wrapped(title, PAGE_WIDTH, 4);
	table_print(listing->table, PAGE_WIDTH);
	print_checks(test_case);
}

static void print_notes(const struct listing *listing)
{
	if (!listing->any_figure)
		return;
	puts("\n" NOTE_FIGURES);
	if (listing->any_emulated_time)
		puts(NOTE_EMULATED);
	if (listing->any_left_out)
		puts("--all shows every figure.");
}

void listing_print(json_t *result, enum listing_rows rows)
{
	struct listing listing = { .rows = rows };
	json_t *run, *test_case, *last_host = NULL;
	size_t i, j;

	json_array_foreach(json_object_get(result, "runs"), i, run) {
		json_t *host = json_object_get(run, "host");
		AUTO_FREE char *description = result_describe_host(host);

		if (!json_equal(host, last_host)) {
			if (last_host)
				putchar('\n');
			text_print_wrapped(description, PAGE_WIDTH, 4);
		}
		last_host = host;

		listing.emulated = result_is_emulated(host);
		print_checks(run);
		json_array_foreach(json_object_get(run, "cases"), j, test_case)
			print_case(&listing, test_case);
	}
	print_notes(&listing);
}

void listing_print_headline(json_t *result)
{
	json_t *host = json_object_get(headline_run(result), "host");
	AUTO_FREE char *description = result_describe_host(host);
	AUTO_FREE char *guest = headline_describe_guest(result);
	struct listing listing = {
		.emulated = result_is_emulated(host),
		.table = table_create((const char *[]){ "", ">", "" }, 3),
		.any_left_out = true,
	};

	for (const struct headline_row *row = headline_rows; row->label;
	     row++) {
		AUTO_FREE char *name =
			xasprintf("%s.%s", row->phase, row->metric);
		struct named_figure named;

		listing.test_case = headline_find_case(result, row);
		named = benchmark_figure(listing.test_case, name);
		add_row(&listing, row->label, row->metric, &named.figure, NULL);
	}

	text_print_wrapped(description, PAGE_WIDTH, 4);
	putchar('\n');
	text_print_wrapped(guest, PAGE_WIDTH, 4);
	table_print(listing.table, PAGE_WIDTH);
	print_notes(&listing);
}
