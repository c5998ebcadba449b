// SPDX-License-Identifier: GPL-2.0-only
/* unstall check: which stalls this host is exposed to. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/check/verdict.h"
#include "cli/host/files.h"
#include "cli/host/leftovers.h"
#include "cli/results/figure.h"
#include "cli/results/result.h"
#include "cli/results/runner.h"
#include "cli/util/signals.h"
#include "cli/util/options.h"
#include "cli/util/text.h"

#define LINE_WIDTH 79
#define INDENT 16

#define NO_WORKAROUND "none"

struct options {
	bool probe, json;
};

static const char *const state_names[] = {
	[STATE_EXPOSED] = "exposed",
	[STATE_FIXED] = "fixed",
	[STATE_NOT_APPLICABLE] = "not applicable",
	[STATE_UNKNOWN] = "unknown",
};

static const struct argp_option option_table[] = {
	{ "probe", 'p', NULL, 0,
	  "also start a small VM and test the kernel's behaviour; needs /dev/kvm",
	  0 },
	{ "json", 'j', NULL, 0, "print JSON", 0 },
	{}
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;

	(void)arg;
	switch (key) {
	case 'p':
		options->probe = true;
		return 0;
	case 'j':
		options->json = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = option_table,
	.parser = parse_option,
	.doc = "Tell which kinds of stall this host is exposed to, with the evidence and any workaround, and what killed benchmark runs have left changed. It changes nothing, and needs no privilege.\v"
	       "Exit status: 1 if the host is exposed to any or something is left changed, else 3 if any is unknown or the probe could not run.",
};

/* Returns the probe's one case, which *@result owns, or NULL. */
static json_t *run_probe(json_t **result)
{
	enum status status =
		runner_run((char *[]){ NULL, "probe", NULL }, result);
	json_t *run = json_array_get(json_object_get(*result, "runs"), 0);

	if (status == STATUS_OK || status == STATUS_UNKNOWN)
		return json_array_get(json_object_get(run, "cases"), 0);
	result_report_checks(*result, "");
	return NULL;
}

static char *why_not_probed(json_t *probe, const char *name)
{
	const char *reason = NULL;
	json_t *check;
	size_t i;

	if (!probe)
		return xstrdup("not probed: the probe could not run");

	json_array_foreach(json_object_get(probe, "checks"), i, check)
		if (text_equal(json_get_text(check, "name"), name))
			reason = json_get_text(check, "reason");
	if (!reason)
		return xstrdup("not probed");
	return xasprintf("not probed: %s", reason);
}

/* The probe has a phase for each stall that it could test, with one metric. */
static struct sighting read_sighting(json_t *probe, const char *name)
{
	json_t *phase = json_object_get(json_object_get(probe, "phases"), name);
	void *metric = json_object_iter(json_object_get(phase, "metrics"));
	struct sighting sighting = { .share = NAN };
	AUTO_FREE char *unit = NULL;

	if (!metric) {
		sighting.evidence = why_not_probed(probe, name);
		return sighting;
	}

	unit = text_with_blanks(json_object_iter_key(metric));
	sighting.share = figure_of(json_object_iter_value(metric)).median;
	sighting.evidence = xasprintf("probed: %.2f %s", sighting.share, unit);
	return sighting;
}

static json_t *describe(const struct stall *stall,
			const struct finding *finding)
{
	return json_pack("{ss ss ss sb so so so so}", "name", stall->name,
			 "summary", stall->summary, "state",
			 state_names[finding->state], "probed", finding->probed,
			 "evidence", json_text(finding->evidence), "workaround",
			 json_text(finding->workaround ?: NO_WORKAROUND),
			 "cost", json_text(finding->cost ?: NO_WORKAROUND),
			 "undo", json_text(finding->undo ?: NO_WORKAROUND));
}

static json_t *examine(const struct options *options, json_t *probe)
{
	json_t *findings = json_array();

	for (size_t i = 0; i < nr_stalls; i++) {
		struct sighting sighting = read_sighting(probe, stalls[i].name);
		struct finding finding;

		stall_examine(&stalls[i], options->probe ? &sighting : NULL,
			      &finding);
		json_array_append_new(findings, describe(&stalls[i], &finding));
		finding_destroy(&finding);
		free(sighting.evidence);
	}
	return findings;
}

static bool is_in_state(json_t *finding, enum state state)
{
	return text_equal(json_get_text(finding, "state"), state_names[state]);
}

static size_t count(json_t *findings, enum state state)
{
	size_t nr = 0;

	for (size_t i = 0; i < json_array_size(findings); i++)
		nr += is_in_state(json_array_get(findings, i), state);
	return nr;
}

/* Wraps prose at blanks. A command stays on one line, to be copied. */
static void print_field(json_t *finding, const char *key)
{
	AUTO_FREE char *line = xasprintf("  %-*s%s", INDENT - 2, key,
					 json_get_text(finding, key));
	bool is_command = strstr(line, " > /");

	if (is_command)
		puts(line);
	else
		text_print_wrapped(line, LINE_WIDTH, INDENT);
}

static bool lacks_workaround(json_t *finding)
{
	return is_in_state(finding, STATE_EXPOSED) &&
	       text_equal(json_get_text(finding, "workaround"), NO_WORKAROUND);
}

static void print_finding(json_t *finding)
{
	printf("%-*s%s: %s\n", INDENT, json_get_text(finding, "state"),
	       json_get_text(finding, "name"),
	       json_get_text(finding, "summary"));
	print_field(finding, "evidence");
	if (is_in_state(finding, STATE_EXPOSED)) {
		print_field(finding, "workaround");
		if (!lacks_workaround(finding)) {
			print_field(finding, "cost");
			print_field(finding, "undo");
		}
	}
	putchar('\n');
}

static void print_findings(const struct options *options, json_t *findings)
{
	bool any_lacks_workaround = false;
	json_t *finding;
	size_t i;

	json_array_foreach(findings, i, finding) {
		print_finding(finding);
		any_lacks_workaround |= lacks_workaround(finding);
	}

	for (i = 0; i < ARRAY_SIZE(state_names); i++)
		printf("%s%zu %s", i ? ", " : "", count(findings, i),
		       state_names[i]);
	puts(".");
	if (count(findings, STATE_EXPOSED))
		puts("Exposed means that it can happen; 'unstall top' shows whether it does.");
	if (any_lacks_workaround)
		puts("Where there is no workaround, 'man 8 unstall' says what sets the stall off.");
	if (!options->probe && !host_has("/sys/module/mmu_notifier/parameters"))
		puts("A vendor's own fix does not show in any setting; --probe tests for one.");
}

static void print_leftovers(json_t *leftovers)
{
	json_t *leftover;
	size_t i;

	if (!json_array_size(leftovers))
		return;
	puts("\nA benchmark was killed before it could put this host back as it was:");
	json_array_foreach(leftovers, i, leftover)
		printf("  %s\n", json_get_text(leftover, "description"));
	puts("To put it back, run: " JOURNAL_REMEDY);
}

enum status check_main(int argc, char **argv)
{
	json_auto_t *result = NULL, *answer = NULL;
	struct options options = {};
	json_t *probe = NULL, *findings, *leftovers;

	options_parse(&argp, argc, argv, &options);
	if (options.probe)
		probe = run_probe(&result);
	if (signals_pending())
		return STATUS_FAILED;

	findings = examine(&options, probe);
	leftovers = leftovers_list();
	answer = json_pack("{ss si so so}", "format", "unstall-check",
			   "version", 1, "stalls", findings, "leftovers",
			   leftovers);
	if (options.json) {
		json_print_line(answer);
	} else {
		print_findings(&options, findings);
		print_leftovers(leftovers);
	}

	if (count(findings, STATE_EXPOSED) || json_array_size(leftovers))
		return STATUS_FAILED;
	if (count(findings, STATE_UNKNOWN) || (options.probe && !probe))
		return STATUS_UNKNOWN;
	return STATUS_OK;
}
