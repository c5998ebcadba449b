// SPDX-License-Identifier: GPL-2.0-only
/* unstall check: what stalls the VMs of this host, or can. */
#include <math.h>
#include <stdlib.h>

#include "cli/check/authors.h"
#include "cli/check/patched.h"
#include "cli/check/print.h"
#include "cli/check/survey.h"
#include "cli/check/verdict.h"
#include "cli/host/leftovers.h"
#include "cli/results/figure.h"
#include "cli/results/result.h"
#include "cli/results/runner.h"
#include "cli/util/signals.h"
#include "cli/util/options.h"
#include "cli/util/text.h"
#include "cli/wss/method.h"

struct options {
	bool probe, json;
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
	.doc = "Rank what matters to the running VMs, with the commands that put it right. Then tell which kinds of stall this host is exposed to, and what killed runs have left changed. It changes nothing. It needs no privilege, but root sees more of the VMs.\v"
	       "Exit status: 1 if the host is exposed to any stall or something is left changed, else 3 if any is unknown or the probe could not run.",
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
	return json_pack("{ss ss ss sb so so so so ss?}", "name", stall->name,
			 "summary", stall->summary, "state",
			 state_name(finding->state), "probed", finding->probed,
			 "evidence", json_text(finding->evidence), "workaround",
			 json_text(finding->workaround ?: NO_WORKAROUND),
			 "cost", json_text(finding->cost ?: NO_WORKAROUND),
			 "undo", json_text(finding->undo ?: NO_WORKAROUND),
			 "vmm_advice", authors_advice(stall->name));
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

static json_t *describe_wss(void)
{
	AUTO_FREE char *why = NULL, *remedy = NULL;
	enum method method = method_choose(&why, &remedy);

	return json_pack("{ss? so so}", "method", method_name(method),
			 "unknown", json_text(why), "remedy",
			 json_text(remedy));
}

static void add_vms(json_t *answer)
{
	const struct inventory *inventory = inventory_get();

	json_object_set_new(answer, "vms", inventory_describe(inventory));
	json_object_set_new(answer, "complete",
			    json_boolean(inventory->list.complete));
	json_object_set_new(answer, "concerns",
			    survey_concerns(inventory,
					    json_object_get(answer, "stalls")));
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
	answer = json_pack("{ss si so so so}", "format", "unstall-check",
			   "version", 1, "stalls", findings, "leftovers",
			   leftovers, "wss", describe_wss());
	add_vms(answer);
	json_object_set_new(answer, "patched_kernel", patched_examine());
	if (options.json)
		json_print_line(answer);
	else
		check_print(answer, options.probe);

	if (state_count(findings, STATE_EXPOSED) || json_array_size(leftovers))
		return STATUS_FAILED;
	if (state_count(findings, STATE_UNKNOWN) || (options.probe && !probe))
		return STATUS_UNKNOWN;
	return STATUS_OK;
}
