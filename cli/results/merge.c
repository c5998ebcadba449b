// SPDX-License-Identifier: GPL-2.0-only
/* Makes one run out of several. */
#include <math.h>
#include <stdlib.h>

#include "cli/results/merge.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

struct merge {
	bool failed;
	size_t nr_curves_lost;
};

struct bucket {
	double ns, count;
};

static bool array_contains(json_t *array, json_t *wanted)
{
	json_t *element;
	size_t i;

	json_array_foreach(array, i, element)
		if (json_equal(element, wanted))
			return true;
	return false;
}

/* Every failure is kept. A pass or a skip that repeats is listed once. */
static void merge_checks(struct merge *merge, json_t *owner, json_t *checks)
{
	json_t *check;
	size_t i;

	json_array_foreach(checks, i, check) {
		json_t *merged = json_ensure(owner, "checks", json_array);
		bool failed =
			text_equal(json_get_text(check, "result"), "fail");

		if (failed || !array_contains(merged, check))
			json_array_append(merged, check);
		merge->failed |= failed;
	}
}

/* A figure is inferred if any of its repeats is. */
static void merge_sources(json_t *merged, json_t *sources)
{
	const char *metric;
	json_t *how;

	json_object_foreach(sources, metric, how)
		if (!text_equal(json_get_text(merged, metric), "inferred"))
			json_object_set(merged, metric, how);
}

static int compare_buckets(const void *a, const void *b)
{
	const struct bucket *x = a, *y = b;

	return compare_doubles(&x->ns, &y->ns);
}

/* Returns the buckets of all the histograms of @phases, in order. */
static struct bucket *collect_buckets(json_t *phases, size_t *nr)
{
	struct bucket *buckets = NULL;
	json_t *phase, *count;
	const char *ns;
	size_t i;

	*nr = 0;
	json_array_foreach(phases, i, phase) {
		json_t *histogram = json_object_get(phase, "histogram");

		json_object_foreach(histogram, ns, count) {
			if (!json_number_value(count))
				continue;
			buckets = xgrow(buckets, *nr, sizeof(*buckets));
			buckets[*nr].ns = strtod(ns, NULL);
			buckets[*nr].count = json_number_value(count);
			(*nr)++;
		}
	}
	if (*nr)
		qsort(buckets, *nr, sizeof(*buckets), compare_buckets);
	return buckets;
}

/* Nearest-rank percentiles, at the points of the runner's own curves. */
static json_t *curve_of_histograms(json_t *phases)
{
	static const double percents[] = { 10, 25,   50,   75,	  90,	 95, 98,
					   99, 99.5, 99.9, 99.95, 99.99, 100 };
	size_t nr, at = 0;
	AUTO_FREE struct bucket *buckets = collect_buckets(phases, &nr);
	double total = 0, seen;
	json_t *curve;

	if (!nr)
		return NULL;
	for (size_t i = 0; i < nr; i++)
		total += buckets[i].count;

	curve = json_object();
	seen = buckets[0].count;
	for (size_t i = 0; i < ARRAY_SIZE(percents); i++) {
		AUTO_FREE char *key = xasprintf("%g", percents[i]);
		/* In whole numbers, so that 99.9% of 1000 is exactly 999. */
		double rank = ceil(round(percents[i] * 100) * total / 10000);

		while (seen < rank && at + 1 < nr)
			seen += buckets[++at].count;
		json_object_set_new(curve, key, json_number(buckets[at].ns));
	}
	return curve;
}

/* Percentiles cannot be added up. Only the histograms behind them can. */
static json_t *merge_curves(struct merge *merge, json_t *phases)
{
	json_t *phase, *bare_curve = NULL;
	size_t i, nr_timed = 0;

	json_array_foreach(phases, i, phase) {
		json_t *histogram = json_object_get(phase, "histogram");
		json_t *curve = json_object_get(phase, "latency_ns");

		if (curve || histogram)
			nr_timed++;
		if (curve && !histogram)
			bare_curve = curve;
	}
	if (!bare_curve)
		return curve_of_histograms(phases);
	if (nr_timed == 1)
		return json_incref(bare_curve);
	merge->nr_curves_lost++;
	return NULL;
}

static json_t *merge_phases(struct merge *merge, json_t *phases)
{
	json_t *metrics = json_object(), *phase, *samples;
	const char *name;
	size_t i;

	json_array_foreach(phases, i, phase) {
		json_t *measured = json_object_get(phase, "metrics");

		json_object_foreach(measured, name, samples)
			json_array_extend(json_ensure(metrics, name,
						      json_array),
					  samples);
	}
	return json_pack("{so so*}", "metrics", metrics, "latency_ns",
			 merge_curves(merge, phases));
}

/* @groups maps each key to an array, in the order of their first use. */
static void add_to_group(json_t *groups, const char *key, json_t *member)
{
	json_array_append(json_ensure(groups, key, json_array), member);
}

static json_t *merge_cases(struct merge *merge, json_t *cases)
{
	json_t *first = json_array_get(cases, 0), *test_case, *phase, *group;
	json_t *sources = json_object(), *phases = json_object();
	json_t *merged = json_pack("{sO sO so so}", "scenario",
				   json_object_get(first, "scenario"),
				   "parameters",
				   json_object_get(first, "parameters"),
				   "sources", sources, "phases", phases);
	json_auto_t *groups = json_object();
	const char *name;
	size_t i;

	json_array_foreach(cases, i, test_case) {
		json_t *own_phases = json_object_get(test_case, "phases");

		merge_sources(sources, json_object_get(test_case, "sources"));
		merge_checks(merge, merged,
			     json_object_get(test_case, "checks"));
		json_object_foreach(own_phases, name, phase)
			add_to_group(groups, name, phase);
	}
	json_object_foreach(groups, name, group)
		json_object_set_new(phases, name, merge_phases(merge, group));
	return merged;
}

static void group_cases(json_t *groups, json_t *run)
{
	json_t *test_case;
	size_t i;

	json_array_foreach(json_object_get(run, "cases"), i, test_case) {
		AUTO_FREE char *identity = result_case_identity(test_case);

		add_to_group(groups, identity, test_case);
	}
}

void merge_runs(json_t *result, json_t *loose_checks)
{
	json_t *runs = json_object_get(result, "runs"), *run, *group;
	json_t *host = json_object_get(json_array_get(runs, 0), "host");
	json_t *cases = json_array();
	json_t *merged = json_pack("{sO so}", "host", host, "cases", cases);
	json_auto_t *groups = json_object();
	struct merge merge = {};
	const char *identity;
	size_t i;

	json_array_foreach(runs, i, run) {
		group_cases(groups, run);
		merge_checks(&merge, merged, json_object_get(run, "checks"));
		if (!text_equal(json_get_text(run, "status"), "ok"))
			merge.failed = true;
	}
	merge_checks(&merge, merged, loose_checks);
	json_object_foreach(groups, identity, group)
		json_array_append_new(cases, merge_cases(&merge, group));

	json_object_set_new(merged, "status",
			    json_string(merge.failed ? "failed" : "ok"));
	json_array_clear(runs);
	json_array_append_new(runs, merged);

	if (merge.nr_curves_lost)
		report(0,
		       "latency curves cannot be merged without histogram records, so %zu of the phases have none",
		       merge.nr_curves_lost);
}
