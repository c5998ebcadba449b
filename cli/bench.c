// SPDX-License-Identifier: GPL-2.0-only
/* unstall bench: run a scenario, or read saved records, and show the result. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/results/figure.h"
#include "cli/results/records.h"
#include "cli/results/runner.h"
#include "cli/util/file.h"
#include "cli/util/overwrite.h"
#include "cli/util/table.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

static const char usage[] =
	"Usage: unstall bench SCENARIO [--OPTION=VALUE...] [--json FILE]\n"
	"  or:  unstall bench --records FILE [--json FILE]\n"
	"  or:  unstall bench --restore\n"
	"Run a small KVM guest, disturb it as a host would, and measure the stall.\n"
	"\n"
	"      --json FILE      also write a result file; - prints it instead of the table\n"
	"      --records FILE   read saved runner output instead of running; - is stdin\n"
	"      --list           list the scenarios, and mark those that are host-wide\n"
	"      --force          make host-wide changes even beside other VMs\n"
	"      --dry-run        only tell whether the run would be refused\n"
	"      --restore        put back what a killed run has left changed\n"
	"      --help           show this, or after SCENARIO, that scenario's options\n"
	"\n"
	"A run is host-wide if its scenario is marked so, or with --switch or\n"
	"--trace=always. It is refused beside another VM or a mergeable process.\n"
	"\n"
	"Example: unstall bench snapshot --backing=memfd --size=512M --json before.json\n";

struct options {
	const char *json, *records;
	bool help, list, version, restore, dry_run;
	/* For the runner: its path, the scenario, then the options that are not ours. */
	char **args;
	int nr_args;
};

/* Options without a value, which must not take the scenario for one. */
static bool take_flag(struct options *options, const char *arg)
{
	if (!strcmp(arg, "--help") || !strcmp(arg, "-h")) {
		options->help = true;
	} else if (!strcmp(arg, "--list")) {
		options->list = true;
	} else if (!strcmp(arg, "--version")) {
		options->version = true;
	} else if (!strcmp(arg, "--restore")) {
		options->restore = true;
	} else if (!strcmp(arg, "--force") || !strcmp(arg, "--dry-run")) {
		options->dry_run |= !strcmp(arg, "--dry-run");
		options->args[options->nr_args++] = xstrdup(arg);
	} else {
		return false;
	}
	return true;
}

/* argp cannot hand on options that it does not know, so this is by hand. */
static enum status parse_options(struct options *options, char **argv)
{
	while (*++argv) {
		const char *arg = *argv, *value;
		AUTO_FREE char *joined = NULL;

		if (take_flag(options, arg))
			continue;
		if (arg[0] != '-') {
			if (options->args[1])
				return report(STATUS_MISUSE,
					      "unexpected argument '%s'", arg);
			options->args[1] = *argv;
			continue;
		}

		if (!strchr(arg, '=') && argv[1] && !text_after(argv[1], "--"))
			joined = xasprintf("%s=%s", arg, *++argv);
		else
			joined = xstrdup(arg);

		/* The end of the last argument taken, which outlives joined. */
		value = *argv == arg ? strchrnul(arg, '=') + 1 : *argv;
		if (!strcmp(joined, "--json") || !strcmp(joined, "--records"))
			return report(STATUS_MISUSE, "%s needs a file name",
				      arg);
		if (text_after(joined, "--json="))
			options->json = value;
		else if (text_after(joined, "--records="))
			options->records = value;
		else
			options->args[options->nr_args++] = xstrdup(joined);
	}
	return STATUS_OK;
}

/* Metrics go down and phases across, as there are more of the former. */
static bool print_case(json_t *test_case, bool emulated)
{
	json_t *phases = json_object_get(test_case, "phases"), *phase, *samples;
	json_t *sources = json_object_get(test_case, "sources");
	size_t nr_columns = json_object_size(phases) + 1, column = 1;
	AUTO_FREE char **cells = xcalloc(nr_columns, sizeof(*cells));
	AUTO_FREE char *title = result_case_title(test_case);
	json_auto_t *metrics = json_object();
	const char *name, *metric;
	bool starred = false;
	struct table *table;

	printf("\n%s\n", title);
	if (nr_columns == 1)
		return false;

	cells[0] = xstrdup("");
	json_object_foreach(phases, name, phase) {
		cells[column++] = xasprintf(">%s", name);
		json_object_update(metrics, json_object_get(phase, "metrics"));
	}
	table = table_create((const char **)cells, nr_columns);

	json_object_foreach(metrics, metric, samples) {
		bool inferred =
			text_equal(json_get_text(sources, metric), "inferred");
		bool star = emulated && metric_is_timed(metric);

		while (column)
			free(cells[--column]);
		cells[column++] = xasprintf("  %s%s%s", metric,
					    star ? " *" : "",
					    inferred ? " (inferred)" : "");
		json_object_foreach(phases, name, phase) {
			struct figure figure = figure_of(json_object_get(
				json_object_get(phase, "metrics"), metric));

			cells[column++] = figure_format(metric, &figure);
		}
		table_add(table, (const char **)cells);
		starred |= star;
	}
	while (column)
		free(cells[--column]);
	table_print(table);
	return starred;
}

static void print_passes(json_t *owner)
{
	AUTO_FREE char *names = NULL;
	json_t *check;
	size_t i;

	json_array_foreach(json_object_get(owner, "checks"), i, check)
		if (text_equal(json_get_text(check, "result"), "pass"))
			append(&names, ", ", "%s",
			       json_get_text(check, "name"));
	if (names)
		printf("  passed: %s\n", names);
}

static void print_result(json_t *result)
{
	json_t *run, *test_case, *last_host = NULL;
	bool starred = false, measured = false;
	size_t i, j;

	json_array_foreach(json_object_get(result, "runs"), i, run) {
		json_t *host = json_object_get(run, "host");
		bool emulated = json_is_true(json_object_get(host, "emulated"));
		AUTO_FREE char *description = result_describe_host(host);

		if (!json_equal(host, last_host))
			printf("%s%s\n", last_host ? "\n" : "", description);
		last_host = host;
		print_passes(run);
		json_array_foreach(json_object_get(run, "cases"), j,
				   test_case) {
			starred |= print_case(test_case, emulated);
			print_passes(test_case);
			measured |= json_object_size(
				json_object_get(test_case, "phases"));
		}
	}
	if (measured)
		puts("\n" NOTE_FIGURES);
	if (starred)
		puts(NOTE_EMULATED);
}

static enum status get_result(struct options *options, json_t **result)
{
	AUTO_FREE char *text = NULL;

	if (!options->records)
		return runner_run(options->args, result);

	if (!file_read_text(options->records, RESULT_MAX_BYTES, &text))
		*result = records_parse(text, options->records);
	return *result ? STATUS_OK : STATUS_FAILED;
}

static bool has_cases(json_t *result)
{
	json_t *run;
	size_t i;

	json_array_foreach(json_object_get(result, "runs"), i, run)
		if (json_array_size(json_object_get(run, "cases")))
			return true;
	return false;
}

static enum status bench(struct options *options)
{
	json_auto_t *result = NULL;
	enum status status;

	if (overwrite_check(options->records, options->json))
		return STATUS_MISUSE;
	if (options->json && file_check_writable(options->json))
		return STATUS_FAILED;

	status = get_result(options, &result);
	/* A run that could not start must not replace an earlier result. */
	if (!result || (status && !has_cases(result)))
		return status;

	if (!text_equal(options->json, "-"))
		print_result(result);
	if (result_report_checks(result, "") && !status)
		status = STATUS_FAILED;
	if (options->json &&
	    json_write(result, options->json, RESULT_MAX_BYTES))
		return STATUS_FAILED;
	return status;
}

static enum status dispatch(struct options *options)
{
	char *scenario = options->args[1];

	if (options->help && scenario)
		return runner_exec(
			(char *[]){ NULL, scenario, "--help", NULL });
	if (options->help || options->version) {
		fputs(options->help ? usage : "unstall " VERSION "\n", stdout);
		return STATUS_OK;
	}
	if (options->list)
		return runner_exec((char *[]){ NULL, "--list", NULL });

	if (options->restore) {
		if (scenario || options->args[2] || options->json ||
		    options->records)
			return report(STATUS_MISUSE,
				      "--restore takes no other argument");
		return runner_exec((char *[]){ NULL, "--restore", NULL });
	}
	if (options->records && (scenario || options->args[2]))
		return report(
			STATUS_MISUSE,
			"--records runs nothing, so '%s' has no place here",
			scenario ?: options->args[2]);
	if (!options->records && !scenario) {
		report(0, "no scenario given");
		hint("'unstall bench --list' lists them; try 'unstall bench snapshot'");
		return STATUS_MISUSE;
	}
	return options->dry_run ? runner_exec(options->args) : bench(options);
}

enum status bench_main(int argc, char **argv)
{
	AUTO_FREE char **args = xcalloc(argc + 2, sizeof(*args));
	struct options options = { .args = args, .nr_args = 2 };
	enum status status = parse_options(&options, argv) ?:
							     dispatch(&options);

	while (options.nr_args > 2)
		free(args[--options.nr_args]);
	return status;
}
