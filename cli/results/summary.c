// SPDX-License-Identifier: GPL-2.0-only
/* The sentences that end the output of unstall bench. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/results/benchmark.h"
#include "cli/results/summary.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

/* All that one scenario did on one host, in any number of runs. */
struct subject {
	json_t *host;
	const char *scenario;
	const struct benchmark *benchmark;
	json_t *cases, *checks;
	bool failed;
};

struct subjects {
	struct subject *all;
	size_t nr;
	bool hosts_differ;
};

/* @test_case is NULL for a run that ended before its first case. */
static struct subject *find_subject(struct subjects *subjects, json_t *host,
				    json_t *test_case)
{
	struct subject new = { .host = host, .scenario = "a run with no case" };

	if (test_case) {
		new.scenario = json_get_text(test_case, "scenario");
		new.benchmark = benchmark_of(test_case);
	}
	for (size_t i = 0; i < subjects->nr; i++) {
		struct subject *old = &subjects->all[i];

		if (!json_equal(old->host, host))
			subjects->hosts_differ = true;
		else if (old->benchmark == new.benchmark &&
			 !strcmp(old->scenario, new.scenario))
			return old;
	}

	new.cases = json_array();
	new.checks = json_array();
	subjects->all = xgrow(subjects->all, subjects->nr, sizeof(new));
	subjects->all[subjects->nr] = new;
	return &subjects->all[subjects->nr++];
}

static void add_run(struct subjects *subjects, json_t *run)
{
	json_t *cases = json_object_get(run, "cases"), *test_case;
	json_t *host = json_object_get(run, "host");
	bool failed = result_run_failed(run);
	struct subject *subject;
	size_t i;

	/* The run's own checks are counted once, with its first case. */
	subject = find_subject(subjects, host, json_array_get(cases, 0));
	json_array_extend(subject->checks, json_object_get(run, "checks"));
	subject->failed |= failed;

	json_array_foreach(cases, i, test_case) {
		subject = find_subject(subjects, host, test_case);
		json_array_append(subject->cases, test_case);
		json_array_extend(subject->checks,
				  json_object_get(test_case, "checks"));
		subject->failed |= failed;
	}
}

static char *describe_checks(const struct subject *subject)
{
	size_t nr_passed, nr_failed, nr_skipped;
	AUTO_FREE char *failed =
		result_name_checks(subject->checks, "fail", &nr_failed);
	AUTO_FREE char *skipped =
		result_name_checks(subject->checks, "skip", &nr_skipped);
	char *text;

	nr_passed = json_array_size(subject->checks) - nr_failed - nr_skipped;
	text = xasprintf("%zu check%s passed", nr_passed,
			 nr_passed == 1 ? "" : "s");
	if (failed)
		append(&text, ", ", "%zu failed (%s)", nr_failed, failed);
	else
		append(&text, ", ", "none failed");
	if (skipped)
		append(&text, " and ", "%zu %s skipped (%s)", nr_skipped,
		       nr_skipped == 1 ? "was" : "were", skipped);
	else
		append(&text, " and ", "none was skipped");

	if (subject->failed && !failed)
		append(&text, ", ", "but the run as a whole failed");
	return text;
}

static char *conclude(const struct subject *subject)
{
	AUTO_FREE char *checks = describe_checks(subject);
	char *text;

	if (!subject->benchmark)
		return xstrdup(checks);
	if (subject->failed)
		return xasprintf("these figures cannot be trusted: %s", checks);

	text = benchmark_conclude(subject->cases,
				  result_is_emulated(subject->host));
	if (text)
		return text;
	return xasprintf("too little was measured for a conclusion: %s",
			 checks);
}

static void print_subject(const struct subjects *subjects,
			  const struct subject *subject)
{
	AUTO_FREE char *host = result_describe_host(subject->host);
	AUTO_FREE char *sentence = conclude(subject);
	AUTO_FREE char *text = NULL;

	if (subjects->hosts_differ) {
		text = xasprintf("%s (%s): %s.", subject->scenario, host,
				 sentence);
	} else if (subjects->nr > 1) {
		text = xasprintf("%s: %s.", subject->scenario, sentence);
	} else {
		text = xasprintf("%s.", sentence);
		text_capitalize(text);
	}
	putchar('\n');
	text_print_wrapped(text, PAGE_WIDTH, 0);
}

void summary_print(json_t *result)
{
	struct subjects subjects = {};
	json_t *run;
	size_t i;

	json_array_foreach(json_object_get(result, "runs"), i, run)
		add_run(&subjects, run);

	for (i = 0; i < subjects.nr; i++) {
		print_subject(&subjects, &subjects.all[i]);
		json_decref(subjects.all[i].cases);
		json_decref(subjects.all[i].checks);
	}
	free(subjects.all);
}
