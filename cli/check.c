// SPDX-License-Identifier: GPL-2.0-only
/* unstall check: which stalls this host is exposed to. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/host/files.h"
#include "cli/host/stalls.h"
#include "cli/results/figure.h"
#include "cli/results/result.h"
#include "cli/results/runner.h"
#include "cli/util/signals.h"
#include "cli/util/options.h"
#include "cli/util/text.h"

#define LINE_WIDTH 79
#define INDENT 16

/* The probe measures each stall as a share of what a kernel without a fix does. */
#define EXPOSED_SHARE 0.5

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
	if (key != 'p' && key != 'j')
		return ARGP_ERR_UNKNOWN;
	*(key == 'p' ? &options->probe : &options->json) = true;
	return 0;
}

static const struct argp argp = {
	.options = option_table,
	.parser = parse_option,
	.doc = "Tell which kinds of stall this host is exposed to, with the evidence and a workaround. It changes nothing, and needs no privilege.\v"
	       "Exit status: 1 if the host is exposed to any, else 3 if any is unknown or the probe could not run.",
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

/* What was seen to happen outranks what a setting says. */
static bool weigh_probe(const struct stall *stall, json_t *probe,
			struct finding *finding)
{
	json_t *phase =
		json_object_get(json_object_get(probe, "phases"), stall->name);
	const char *metric, *why = probe ? NULL : "the probe could not run";
	json_t *samples, *check;
	size_t i;

	if (finding->state == STATE_NOT_APPLICABLE || !stall->switch_path)
		return false;

	json_object_foreach(json_object_get(phase, "metrics"), metric,
			    samples) {
		double share = figure_of(samples).median;
		AUTO_FREE char *words = xstrdup(metric);

		for (char *c = words; (c = strchr(c, '_'));)
			*c = ' ';
		free(finding->evidence);
		finding->evidence = xasprintf("probed: %.2f %s", share, words);
		finding->state = share >= EXPOSED_SHARE ? STATE_EXPOSED :
							  STATE_FIXED;
		return true;
	}

	json_array_foreach(json_object_get(probe, "checks"), i, check)
		if (text_equal(json_get_text(check, "name"), stall->name))
			why = json_get_text(check, "reason");
	append(&finding->evidence, "; ", "not probed%s%s", why ? ": " : "",
	       why ?: "");
	return false;
}

static json_t *examine(const struct options *options, json_t *probe)
{
	json_t *findings = json_array();

	for (size_t i = 0; i < nr_stalls; i++) {
		struct finding finding;
		bool probed;

		stall_examine(&stalls[i], &finding);
		probed = options->probe &&
			 weigh_probe(&stalls[i], probe, &finding);
		json_array_append_new(
			findings,
			json_pack("{ss ss ss sb so so ss so}", "name",
				  stalls[i].name, "summary", stalls[i].summary,
				  "state", state_names[finding.state], "probed",
				  probed, "evidence",
				  json_text(finding.evidence), "workaround",
				  json_text(finding.workaround), "cost",
				  finding.cost, "undo",
				  json_text(finding.undo)));
		finding_destroy(&finding);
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
	const char *text = json_get_text(finding, key), *blank;

	printf("  %-*s", INDENT - 2, key);
	while (!text_after(text, "echo ") &&
	       strlen(text) > LINE_WIDTH - INDENT &&
	       (blank = memrchr(text, ' ', LINE_WIDTH - INDENT + 1))) {
		printf("%.*s\n%*s", (int)(blank - text), text, INDENT, "");
		text = blank + 1;
	}
	puts(text);
}

static void print_findings(const struct options *options, json_t *findings)
{
	json_t *finding;
	size_t i;

	json_array_foreach(findings, i, finding) {
		printf("%-*s%s: %s\n", INDENT, json_get_text(finding, "state"),
		       json_get_text(finding, "name"),
		       json_get_text(finding, "summary"));
		print_field(finding, "evidence");
		if (is_in_state(finding, STATE_EXPOSED)) {
			print_field(finding, "workaround");
			print_field(finding, "cost");
			print_field(finding, "undo");
		}
		putchar('\n');
	}

	for (i = 0; i < ARRAY_SIZE(state_names); i++)
		printf("%s%zu %s", i ? ", " : "", count(findings, i),
		       state_names[i]);
	puts(".");
	if (count(findings, STATE_EXPOSED))
		puts("Exposed means that it can happen; 'unstall top' shows whether it does.");
	if (!options->probe && !host_has("/sys/module/mmu_notifier/parameters"))
		puts("A vendor's own fix has no switch to show for it: --probe tests for one.");
}

enum status check_main(int argc, char **argv)
{
	json_auto_t *result = NULL, *answer = NULL;
	struct options options = {};
	json_t *probe = NULL, *findings;

	options_parse(&argp, argc, argv, &options);
	if (options.probe)
		probe = run_probe(&result);
	if (signals_pending())
		return STATUS_FAILED;

	findings = examine(&options, probe);
	answer = json_pack("{ss si so}", "format", "unstall-check", "version",
			   1, "stalls", findings);
	if (options.json)
		json_print_line(answer);
	else
		print_findings(&options, findings);

	if (count(findings, STATE_EXPOSED))
		return STATUS_FAILED;
	return count(findings, STATE_UNKNOWN) || (options.probe && !probe) ?
		       STATUS_UNKNOWN :
		       STATUS_OK;
}
