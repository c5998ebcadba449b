// SPDX-License-Identifier: GPL-2.0-only
/* Draws a benchmark's conclusion from its figures, by the rules of scenarios.c. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/results/benchmark.h"
#include "cli/results/result.h"
#include "cli/results/words.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

/* What one case shows. */
struct finding {
	json_t *test_case;
	const struct conclusion *conclusion;
	double value; /* of the conclusion's figure */
	char *text; /* NULL if the case cannot be judged */
	char *missing; /* the figure that it lacks for that */
	bool timed, inferred; /* whether any figure in the text is */
};

const struct benchmark *benchmark_of(json_t *test_case)
{
	json_t *parameters = json_object_get(test_case, "parameters");
	const char *scenario = json_get_text(test_case, "scenario");

	for (const struct benchmark *b = benchmarks; b->scenario; b++) {
		if (b->parameter && !json_object_get(parameters, b->parameter))
			continue;
		if (!strcmp(b->scenario, scenario))
			return b;
	}
	return NULL;
}

struct named_figure benchmark_figure(json_t *test_case, const char *name)
{
	json_t *phases = json_object_get(test_case, "phases"), *metrics;
	struct named_figure named = {};

	sscanf(name, "%63[^.].%63[a-z0-9_]", named.phase, named.metric);
	metrics = json_object_get(json_object_get(phases, named.phase),
				  "metrics");
	named.phase_was_run = metrics;
	named.figure = figure_of(json_object_get(metrics, named.metric));
	return named;
}

/* Returns false if the figure was not measured, and notes that it is missing. */
static bool get_figure(struct finding *finding, const char *name,
		       struct named_figure *named)
{
	AUTO_FREE char *phase = NULL, *metric = NULL;

	*named = benchmark_figure(finding->test_case, name);
	if (named->figure.repeats)
		return true;

	phase = words_for_phase(named->phase);
	metric = words_for_metric(named->metric);
	finding->missing = xasprintf("%s (%s)", metric, phase);
	return false;
}

/* The same for a figure that may be the ratio of two. */
static bool get_value(struct finding *finding, const char *name)
{
	const char *slash = strchr(name, '/');
	struct named_figure named;

	if (!get_figure(finding, name, &named))
		return false;
	finding->value = named.figure.median;
	if (!slash)
		return true;

	if (!get_figure(finding, slash + 1, &named))
		return false;
	if (finding->value)
		finding->value /= named.figure.median;
	return true;
}

/* @field is "FIGURE" or "FIGURE NOUN". Returns NULL if it was not measured. */
static char *fill_field(struct finding *finding, const char *field)
{
	const char *blank = strchr(field, ' ');
	AUTO_FREE char *number = NULL;
	struct named_figure named;

	if (!get_figure(finding, field, &named))
		return NULL;
	finding->timed |= metric_is_timed(named.metric);
	finding->inferred |=
		result_is_inferred(finding->test_case, named.metric);

	number = figure_format_value(named.metric, named.figure.median);
	if (blank)
		return words_for_count(number, blank + 1);
	return xstrdup(number);
}

static char *fill_text(struct finding *finding)
{
	AUTO_FREE char *copy = xstrdup(finding->conclusion->text);
	char *rest = copy;
	char *text = xstrdup(strsep(&rest, "{"));

	while (rest) {
		AUTO_FREE char *filled =
			fill_field(finding, strsep(&rest, "}"));

		if (!filled) {
			free(text);
			return NULL;
		}
		append(&text, "", "%s%s", filled, strsep(&rest, "{"));
	}
	return text;
}

static bool is_about(const struct conclusion *conclusion, json_t *test_case)
{
	json_t *parameters = json_object_get(test_case, "parameters");

	if (conclusion->parameter &&
	    !text_equal(json_get_text(parameters, conclusion->parameter),
			conclusion->value))
		return false;
	return benchmark_figure(test_case, conclusion->figure).phase_was_run;
}

/* A missing figure ends the search: it might have been the bad news. */
static struct finding judge_case(json_t *test_case)
{
	const struct conclusion *next = benchmark_of(test_case)->conclusions;
	struct finding finding = { .test_case = test_case };

	for (; next->figure; next++) {
		if (!is_about(next, test_case))
			continue;
		if (!get_value(&finding, next->figure))
			break;
		if (finding.value >= next->limit) {
			finding.conclusion = next;
			finding.text = fill_text(&finding);
			break;
		}
	}
	return finding;
}

static bool is_worse(const struct finding *a, const struct finding *b)
{
	if (a->conclusion != b->conclusion)
		return a->conclusion < b->conclusion;
	return a->value > b->value;
}

/* The parameters that set @test_case apart from the rest of @cases, or NULL. */
static char *describe_among(json_t *test_case, json_t *cases)
{
	json_t *parameters = json_object_get(test_case, "parameters"), *other;
	json_auto_t *shared = json_copy(parameters);
	size_t i;

	json_array_foreach(cases, i, other)
		json_keep_common(shared, json_object_get(other, "parameters"));
	return words_for_parameters(parameters, shared);
}

static char *write_sentence(const struct finding *worst, json_t *cases,
			    size_t nr_judged, bool emulated)
{
	AUTO_FREE char *which = describe_among(worst->test_case, cases);
	size_t nr_left = json_array_size(cases) - nr_judged;
	char *text = NULL;

	if (nr_judged > 1)
		append(&text, " ", "in the worst of %zu cases", nr_judged);
	else if (nr_left)
		append(&text, " ", "in one case");
	if (which)
		append(&text, " ", "(%s)", which);

	append(&text, ", ", "%s", worst->text);
	if (worst->timed && emulated)
		append(&text, " ", "(timed under emulation)");
	if (worst->inferred)
		append(&text, " ", "(inferred, not counted)");
	if (nr_left)
		append(&text, "; ",
		       "%zu more could not be judged, for lack of figures",
		       nr_left);
	return text;
}

char *benchmark_conclude(json_t *cases, bool emulated)
{
	size_t nr = json_array_size(cases), nr_judged = 0;
	AUTO_FREE struct finding *findings = xcalloc(nr, sizeof(*findings));
	const struct finding *worst = NULL;
	const char *missing = NULL;
	char *text = NULL;

	for (size_t i = 0; i < nr; i++) {
		findings[i] = judge_case(json_array_get(cases, i));
		if (!missing)
			missing = findings[i].missing;
		if (!findings[i].text)
			continue;
		nr_judged++;
		if (!worst || is_worse(&findings[i], worst))
			worst = &findings[i];
	}

	if (worst)
		text = write_sentence(worst, cases, nr_judged, emulated);
	else if (missing)
		text = xasprintf(
			"there is no conclusion, because this run could not measure %s",
			missing);

	for (size_t i = 0; i < nr; i++) {
		free(findings[i].text);
		free(findings[i].missing);
	}
	return text;
}
