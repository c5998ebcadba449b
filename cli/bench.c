// SPDX-License-Identifier: GPL-2.0-only
/* unstall bench: run a scenario, or read saved records, and show the result. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "cli/commands.h"
#include "cli/results/headline.h"
#include "cli/results/listing.h"
#include "cli/results/records.h"
#include "cli/results/runner.h"
#include "cli/results/summary.h"
#include "cli/util/file.h"
#include "cli/util/overwrite.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

static const char usage[] =
	"Usage: unstall bench SCENARIO [--OPTION=VALUE...] [--all] [--json FILE]\n"
	"  or:  unstall bench all [--OPTION=VALUE...] [--all] [--json FILE]\n"
	"  or:  unstall bench --records FILE [--merge] [--all] [--json FILE]\n"
	"  or:  unstall bench --restore\n"
	"Run a small KVM guest, disturb it as a host would, and say how it was stalled.\n"
	"\n"
	"      --all            show every figure, not only those that matter most\n"
	"      --json FILE      also write a result file; - prints it instead of the table\n"
	"      --records FILE   read saved runner output instead of running; - is stdin;\n"
	"                       may be given more than once\n"
	"      --merge          make the saved runs of one host into one, with more repeats\n"
	"      --list           list the scenarios, and mark those that are host-wide\n"
	"      --force          make host-wide changes even beside other VMs\n"
	"      --dry-run        only tell whether the run would be refused\n"
	"      --restore        put back what a killed run has left changed\n"
	"      --help           show this, or after SCENARIO, that scenario's options\n"
	"\n"
	"A run is host-wide if its scenario is marked so, or with --switch or\n"
	"--trace=always. It is refused beside another VM or a mergeable process.\n"
	"\n"
	"'unstall bench all' measures the headline table in under five minutes, and is\n"
	"safe beside other VMs. It saves linux-RELEASE.json, unless given --json.\n"
	"\n"
	"Example: unstall bench snapshot --backing=memfd --size=512M --json before.json\n";

/* The runner's arguments start with its own path and the scenario. */
enum {
	ARG_PATH,
	ARG_SCENARIO,
	ARG_OPTIONS
};

struct options {
	bool help, list, version, restore, dry_run, merge;
	enum listing_rows rows;
	const char *json;
	const char **records;
	size_t nr_records;
	char **runner_args;
	size_t nr_runner_args;
};

static void pass_on(struct options *options, const char *name,
		    const char *value)
{
	char *arg = value ? xasprintf("%s=%s", name, value) : xstrdup(name);

	options->runner_args[options->nr_runner_args++] = arg;
}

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
	} else if (!strcmp(arg, "--all")) {
		options->rows = LISTING_ALL_ROWS;
	} else if (!strcmp(arg, "--merge")) {
		options->merge = true;
	} else if (!strcmp(arg, "--dry-run")) {
		options->dry_run = true;
		pass_on(options, arg, NULL);
	} else if (!strcmp(arg, "--force")) {
		pass_on(options, arg, NULL);
	} else {
		return false;
	}
	return true;
}

static enum status take_option(struct options *options, const char *name,
			       const char *value)
{
	bool is_json = !strcmp(name, "--json");
	bool is_records = !strcmp(name, "--records");

	if ((is_json || is_records) && !value)
		return report(STATUS_MISUSE, "%s needs a file name", name);

	if (is_json)
		options->json = value;
	else if (is_records)
		options->records[options->nr_records++] = value;
	else
		pass_on(options, name, value);
	return STATUS_OK;
}

static enum status take_scenario(struct options *options, const char *arg)
{
	if (options->runner_args[ARG_SCENARIO])
		return report(STATUS_MISUSE, "unexpected argument '%s'", arg);
	options->runner_args[ARG_SCENARIO] = xstrdup(arg);
	return STATUS_OK;
}

/*
 * argp cannot pass on options that it does not know, so this is by hand. A value
 * follows an '=', or is the next argument unless that is another long option.
 */
static enum status parse_options(struct options *options, int argc, char **argv)
{
	enum status status = STATUS_OK;

	for (int i = 1; i < argc && !status; i++) {
		const char *arg = argv[i], *equals = strchr(arg, '=');
		AUTO_FREE char *name =
			allocated(strndup(arg, strcspn(arg, "=")));

		if (take_flag(options, arg))
			continue;
		if (arg[0] != '-')
			status = take_scenario(options, arg);
		else if (equals)
			status = take_option(options, name, equals + 1);
		else if (i + 1 < argc && !text_after(argv[i + 1], "--"))
			status = take_option(options, name, argv[++i]);
		else
			status = take_option(options, name, NULL);
	}
	return status;
}

static int add_records(struct records *records, const char *path)
{
	AUTO_FREE char *text = NULL;
	int err;

	err = file_read_text(path, RESULT_MAX_BYTES, &text);
	if (err)
		return err;
	return records_add_file(records, text, path);
}

static enum status read_records(const struct options *options, json_t **result)
{
	struct records records;
	int err = 0;

	records_init(&records, options->records[0]);
	records.merge = options->merge;
	for (size_t i = 0; i < options->nr_records && !err; i++)
		err = add_records(&records, options->records[i]);
	if (!err)
		*result = records_finish(&records);
	records_destroy(&records);
	if (!*result)
		return STATUS_FAILED;
	return STATUS_OK;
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

/* Returns whether anything failed. */
static bool show(json_t *result, enum listing_rows rows)
{
	bool failed;

	if (rows == LISTING_KEY_ROWS && headline_is_result(result)) {
		listing_print_headline(result);
		return result_report_checks(result, "");
	}
	listing_print(result, rows);
	failed = result_report_checks(result, "");
	summary_print(result);
	return failed;
}

static enum status bench(struct options *options)
{
	json_auto_t *result = NULL;
	enum status status;
	bool failed;

	for (size_t i = 0; i < options->nr_records; i++)
		if (overwrite_check(options->records[i], options->json))
			return STATUS_MISUSE;
	if (options->json && file_check_writable(options->json))
		return STATUS_FAILED;

	if (options->nr_records)
		status = read_records(options, &result);
	else
		status = runner_run(options->runner_args, &result);
	if (!result)
		return status;
	/* A run that could not start must not replace an earlier result. */
	if (status && !has_cases(result)) {
		result_report_checks(result, "");
		return status;
	}

	if (text_equal(options->json, "-"))
		failed = result_report_checks(result, "");
	else
		failed = show(result, options->rows);
	if (failed && !status)
		status = STATUS_FAILED;
	if (options->json &&
	    json_write(result, options->json, RESULT_MAX_BYTES))
		return STATUS_FAILED;
	return status;
}

/* After the running kernel, and never the name of an earlier result. */
static char *name_result_file(void)
{
	struct utsname uts;
	struct stat unused;
	char *name;

	uname(&uts);
	name = xasprintf("linux-%s.json", uts.release);
	for (unsigned int n = 2; !lstat(name, &unused); n++) {
		free(name);
		name = xasprintf("linux-%s-run%u.json", uts.release, n);
	}
	return name;
}

static enum status bench_and_save(struct options *options)
{
	AUTO_FREE char *name = name_result_file();
	enum status status;
	struct stat unused;

	options->json = name;
	status = bench(options);
	options->json = NULL;
	if (!lstat(name, &unused))
		printf("\nThe result is in %s.\n"
		       "'unstall compare' shows it beside that of another kernel.\n",
		       name);
	return status;
}

static enum status check_options(const struct options *options)
{
	const char *scenario = options->runner_args[ARG_SCENARIO];
	const char *for_runner = scenario ?: options->runner_args[ARG_OPTIONS];

	if (options->merge && !options->nr_records)
		return report(
			STATUS_MISUSE,
			"--merge is for saved runs, so it needs --records");
	if (options->restore &&
	    (for_runner || options->json || options->nr_records))
		return report(STATUS_MISUSE,
			      "--restore takes no other argument");
	if (options->nr_records && for_runner)
		return report(
			STATUS_MISUSE,
			"'%s' cannot be used with --records, which runs nothing",
			for_runner);
	if (!scenario && !options->nr_records && !options->restore) {
		report(0, "no scenario given");
		hint("'unstall bench --list' lists them; try 'unstall bench snapshot'");
		return STATUS_MISUSE;
	}
	return STATUS_OK;
}

static enum status dispatch(struct options *options)
{
	char *scenario = options->runner_args[ARG_SCENARIO];
	enum status status;

	if (options->help && scenario)
		return runner_exec(
			(char *[]){ NULL, scenario, "--help", NULL });
	if (options->help) {
		fputs(usage, stdout);
		return STATUS_OK;
	}
	if (options->version) {
		puts(argp_program_version);
		return STATUS_OK;
	}
	if (options->list)
		return runner_exec((char *[]){ NULL, "--list", NULL });

	status = check_options(options);
	if (status)
		return status;
	if (options->restore)
		return runner_exec((char *[]){ NULL, "--restore", NULL });
	if (options->dry_run)
		return runner_exec(options->runner_args);
	if (text_equal(scenario, HEADLINE_SCENARIO) && !options->json)
		return bench_and_save(options);
	return bench(options);
}

enum status bench_main(int argc, char **argv)
{
	struct options options = {
		.records = xcalloc(argc, sizeof(char *)),
		.runner_args = xcalloc(ARG_OPTIONS + argc, sizeof(char *)),
		.nr_runner_args = ARG_OPTIONS,
	};
	enum status status;

	status = parse_options(&options, argc, argv);
	if (!status)
		status = dispatch(&options);

	for (size_t i = ARG_SCENARIO; i < options.nr_runner_args; i++)
		free(options.runner_args[i]);
	free(options.runner_args);
	free(options.records);
	return status;
}
