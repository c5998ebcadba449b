// SPDX-License-Identifier: GPL-2.0-only
/* Lines up the cases, phases and metrics of two results. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/results/comparison.h"
#include "cli/results/headline.h"
#include "cli/results/words.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

json_t *pair_case(const struct pair *pair)
{
	return pair->cases[0] ?: pair->cases[1];
}

static const char *scenario_of(const struct pair *pair)
{
	return json_get_text(pair_case(pair), "scenario");
}

static json_t *parameters_of(const struct pair *pair)
{
	return json_object_get(pair_case(pair), "parameters");
}

json_t *pair_phase(const struct pair *pair, int side, const char *phase)
{
	return json_object_get(json_object_get(pair->cases[side], "phases"),
			       phase);
}

bool pair_is_emulated(const struct pair *pair)
{
	return result_is_emulated(pair->hosts[0]) ||
	       result_is_emulated(pair->hosts[1]);
}

/*
 * The nth occurrence of a case pairs with the nth on the other side. @seen counts
 * them for this side, and @places maps each to its index among the pairs.
 */
static struct pair *find_pair(struct comparison *comparison, json_t *test_case,
			      json_t *seen, json_t *places)
{
	AUTO_FREE char *identity = result_case_identity(test_case);
	unsigned int occurrence;

	occurrence = json_integer_value(json_object_get(seen, identity)) + 1;
	json_object_set_new(seen, identity, json_integer(occurrence));
	append(&identity, " ", "%u", occurrence);

	if (!json_object_get(places, identity)) {
		size_t n = comparison->nr_pairs++;

		comparison->pairs =
			xgrow(comparison->pairs, n, sizeof(struct pair));
		comparison->pairs[n] =
			(struct pair){ .occurrence = occurrence };
		json_object_set_new(places, identity, json_integer(n));
	}
	return &comparison->pairs[json_integer_value(
		json_object_get(places, identity))];
}

static void pair_cases(struct comparison *comparison, int side, json_t *places)
{
	json_auto_t *seen = json_object();
	json_t *run, *test_case;
	size_t i, j;

	json_array_foreach(json_object_get(comparison->results[side], "runs"),
			   i, run) {
		json_array_foreach(json_object_get(run, "cases"), j,
				   test_case) {
			struct pair *pair =
				find_pair(comparison, test_case, seen, places);

			pair->cases[side] = test_case;
			pair->hosts[side] = json_object_get(run, "host");
		}
	}
}

static void narrow_shared(struct comparison *comparison,
			  const struct pair *pair)
{
	json_t *shared = json_object_get(comparison->shared, scenario_of(pair));

	if (shared)
		json_keep_common(shared, parameters_of(pair));
	else
		json_object_set_new(comparison->shared, scenario_of(pair),
				    json_copy(parameters_of(pair)));
}

static void name_pair(struct comparison *comparison, struct pair *pair)
{
	json_t *shared = json_object_get(comparison->shared, scenario_of(pair));

	pair->title = words_for_case(pair_case(pair), shared);
	if (pair->occurrence > 1)
		append(&pair->title, " ", "#%u", pair->occurrence);
}

static char *describe_value(json_t *value)
{
	if (json_is_number(value))
		return xasprintf("%.15g", json_number_value(value));
	if (json_is_boolean(value))
		return xstrdup(json_is_true(value) ? "yes" : "no");
	return xstrdup(json_string_value(value) ?: "not stated");
}

/* Two hosts may differ in their kernel and its switches, and in nothing else. */
static bool hosts_agree(struct comparison *comparison, const struct pair *pair)
{
	static const char *const keys[] = { "arch", "cpus", "page_size",
					    "emulated" };
	bool agree = true;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		AUTO_FREE char *a = describe_value(
			json_object_get(pair->hosts[0], keys[i]));
		AUTO_FREE char *b = describe_value(
			json_object_get(pair->hosts[1], keys[i]));
		AUTO_FREE char *why = xasprintf(
			"the hosts differ in %s (%s, %s)", keys[i], a, b);

		if (strcmp(a, b)) {
			json_object_set_new(comparison->conflicts, why,
					    json_null());
			agree = false;
		}
	}
	return agree;
}

static struct row *add_row(struct comparison *comparison, const struct row *row)
{
	size_t n = comparison->nr_rows++;

	comparison->rows = xgrow(comparison->rows, n, sizeof(*row));
	comparison->rows[n] = *row;
	return &comparison->rows[n];
}

static void add_phase_rows(struct comparison *comparison,
			   const struct pair *pair, const char *phase)
{
	json_t *metrics[NR_SIDES], *samples;
	struct row row = { .pair = pair, .phase = phase };

	for (int side = 0; side < NR_SIDES; side++)
		metrics[side] = json_object_get(pair_phase(pair, side, phase),
						"metrics");

	for (int side = 0; side < NR_SIDES; side++) {
		json_object_foreach(metrics[side], row.metric, samples) {
			/* One that both sides have gets its row from the first. */
			if (side > 0 && json_object_get(metrics[0], row.metric))
				continue;
			for (int i = 0; i < NR_SIDES; i++)
				row.figures[i] = figure_of(json_object_get(
					metrics[i], row.metric));
			add_row(comparison, &row);
		}
	}
}

static void add_pair_rows(struct comparison *comparison,
			  const struct pair *pair)
{
	json_t *first = json_object_get(pair->cases[0], "phases");
	json_t *second = json_object_get(pair->cases[1], "phases");
	const char *name;
	json_t *phase;

	json_object_foreach(first, name, phase)
		add_phase_rows(comparison, pair, name);
	json_object_foreach(second, name, phase)
		if (!json_object_get(first, name))
			add_phase_rows(comparison, pair, name);
}

void comparison_build(struct comparison *comparison)
{
	json_auto_t *places = json_object();
	bool any_in_both = false;

	comparison->shared = json_object();
	comparison->conflicts = json_object();
	for (int side = 0; side < NR_SIDES; side++)
		pair_cases(comparison, side, places);
	for (size_t i = 0; i < comparison->nr_pairs; i++)
		narrow_shared(comparison, &comparison->pairs[i]);

	for (size_t i = 0; i < comparison->nr_pairs; i++) {
		struct pair *pair = &comparison->pairs[i];
		bool in_both = pair->cases[0] && pair->cases[1];

		name_pair(comparison, pair);
		pair->comparable = in_both && hosts_agree(comparison, pair);
		add_pair_rows(comparison, pair);
		any_in_both |= in_both;
	}
	if (!any_in_both)
		json_object_set_new(
			comparison->conflicts,
			"no case has the same scenario and parameters in both",
			json_null());
}

void comparison_destroy(struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->nr_rows; i++)
		free(comparison->rows[i].label);
	for (size_t i = 0; i < comparison->nr_pairs; i++)
		free(comparison->pairs[i].title);
	for (int side = 0; side < NR_SIDES; side++) {
		free(comparison->names[side]);
		json_decref(comparison->results[side]);
	}
	free(comparison->rows);
	free(comparison->pairs);
	json_decref(comparison->shared);
	json_decref(comparison->conflicts);
}

static bool is_main(const struct row *row)
{
	/* Damage is never left out, wherever it happened. */
	if (!strcmp(row->metric, "wrong_bytes"))
		return row->figures[0].max || row->figures[1].max;
	return !strstr(row->phase, "control") &&
	       (text_ends_with(row->metric, "faults_per_page") ||
		!strcmp(row->metric, "p99_ns"));
}

void comparison_keep_main(struct comparison *comparison)
{
	size_t kept = 0;

	for (size_t i = 0; i < comparison->nr_rows; i++)
		if (is_main(&comparison->rows[i]))
			comparison->rows[kept++] = comparison->rows[i];
	comparison->nr_rows = kept;
}

static bool row_matches(const struct row *row, json_t *wanted)
{
	const char *key, *actual;
	json_t *value;

	json_object_foreach(wanted, key, value) {
		if (!strcmp(key, "scenario"))
			actual = scenario_of(row->pair);
		else if (!strcmp(key, "phase"))
			actual = row->phase;
		else if (!strcmp(key, "metric"))
			actual = row->metric;
		else
			actual = json_get_text(parameters_of(row->pair), key);
		if (!text_equal(actual, json_string_value(value)))
			return false;
	}
	return true;
}

/* Returns the keys and values after the '|', and cuts @line to the label. */
static json_t *parse_choice(char *line)
{
	char *bar = strrchr(line, '|'), *rest, *word;
	json_auto_t *wanted = json_object();

	if (!bar)
		return NULL;
	for (rest = bar + 1; (word = strsep(&rest, " \t"));) {
		char *key = strsep(&word, "=");

		if (!*key)
			continue;
		if (!word || json_object_set_new(wanted, key, json_text(word)))
			return NULL;
	}
	while (bar > line && strchr(" \t", bar[-1]))
		bar--;
	*bar = '\0';
	if (!*line || !json_object_get(wanted, "metric"))
		return NULL;
	return json_incref(wanted);
}

/* Tells apart the rows that one line has chosen. */
static void add_origin(struct row *row)
{
	AUTO_FREE char *phase = words_for_phase(row->phase);

	append(&row->label, " ", "(%s; %s)", row->pair->title, phase);
}

/* A line that matches nothing makes an empty row, so that the gap is noticed. */
static void choose(struct comparison *comparison, const struct row *all,
		   size_t nr_all, const char *label, json_t *wanted)
{
	size_t first = comparison->nr_rows;

	for (size_t i = 0; i < nr_all; i++)
		if (row_matches(&all[i], wanted))
			add_row(comparison, &all[i]);
	if (comparison->nr_rows == first)
		add_row(comparison, &(struct row){ .phase = "", .metric = "" });

	for (size_t i = first; i < comparison->nr_rows; i++) {
		struct row *row = &comparison->rows[i];

		row->label = xstrdup(label);
		if (comparison->nr_rows - first > 1)
			add_origin(row);
	}
}

int comparison_keep_chosen(struct comparison *comparison, char *text,
			   const char *name)
{
	AUTO_FREE struct row *all = comparison->rows;
	size_t nr_all = comparison->nr_rows;
	char *line;

	comparison->rows = NULL;
	comparison->nr_rows = 0;
	for (int number = 1; (line = text_next_line(&text)); number++) {
		json_auto_t *wanted = NULL;

		line += strspn(line, " \t");
		if (!*line || *line == '#')
			continue;
		wanted = parse_choice(line);
		if (!wanted)
			return report(
				-EINVAL,
				"%s:%d: expected 'LABEL | metric=NAME [key=value...]'",
				name, number);
		choose(comparison, all, nr_all, line, wanted);
	}
	if (!comparison->nr_rows)
		return report(-EINVAL, "%s: chooses no row", name);
	return 0;
}

void comparison_keep_headline(struct comparison *comparison)
{
	AUTO_FREE struct row *all = comparison->rows;
	size_t nr_all = comparison->nr_rows;

	comparison->rows = NULL;
	comparison->nr_rows = 0;
	for (const struct headline_row *row = headline_rows; row->label;
	     row++) {
		json_auto_t *wanted = json_pack("{ss ss ss}", HEADLINE_PART,
						row->part, "phase", row->phase,
						"metric", row->metric);

		choose(comparison, all, nr_all, row->label, wanted);
	}
}
