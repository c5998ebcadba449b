// SPDX-License-Identifier: GPL-2.0-only
/* unstall-runner: run one scenario against real KVM guests, print records. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runner/harness/admission.h"
#include "runner/harness/label.h"
#include "runner/harness/record.h"
#include "runner/harness/revert.h"
#include "runner/harness/scenario.h"
#include "runner/harness/undo.h"
#include "runner/harness/watchdog.h"
#include "runner/host/switch.h"
#include "runner/measure/counters.h"

static const char *switch_list;
static uint64_t tracing, force, dry_run, timeout;

static const char *const tracing_names[] = {
	[TRACING_AUTO] = "auto",
	[TRACING_ALWAYS] = "always",
	[TRACING_NEVER] = "never",
	NULL,
};

static const struct opt common_options[] = {
	{ .name = "switch",
	  .type = OPT_TEXT,
	  .text = &switch_list,
	  .help = "set kernel switches, host-wide, for this run: NAME=0|1,... or all=0|1" },
	{ .name = "trace",
	  .type = OPT_CHOICE,
	  .value = &tracing,
	  .preset = "auto",
	  .choices = tracing_names,
	  .help = "count with tracepoints and kprobes; always is host-wide" },
	{ "force", OPT_FLAG, &force,
	  .help = "make host-wide changes even beside other VMs" },
	{ "dry-run", OPT_FLAG, &dry_run,
	  .help = "only tell whether the run would be refused" },
	{ "timeout", OPT_NUMBER, &timeout, .min = 1, .max = 1000000,
	  .help = "seconds that one wait may take (default 300, and 20 for each GiB)" },
	{}
};

static void print_usage(FILE *stream)
{
	fputs("usage: unstall-runner SCENARIO [--key=value...]\n"
	      "       unstall-runner SCENARIO --help\n"
	      "       unstall-runner --list\n"
	      "       unstall-runner --restore\n",
	      stream);
}

static void print_help(const struct scenario *scenario)
{
	printf("%s: %s\n\n", scenario->name, scenario->summary);
	if (scenario->changes)
		printf("It is host-wide: it changes %s.\n"
		       "Beside another VM or a mergeable process it runs only with --force.\n\n",
		       host_wide_names(scenario->changes).text);
	options_print_help(scenario->options);
	options_print_help(common_options);
}

static bool wants_help(const char *arg)
{
	return !strcmp(arg, "--help") || !strcmp(arg, "-h");
}

/* Each vCPU takes a descriptor, and more for its counters. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static unsigned int changes_of_run(const struct scenario *scenario)
{
	unsigned int changes = scenario->changes;

	if (switch_list)
		changes |= HOST_SWITCHES;
	if (tracing == TRACING_ALWAYS)
		changes |= HOST_KPROBES;
	return changes;
}

static int admit(const struct scenario *scenario)
{
	struct admission request = {
		.scenario = scenario->name,
		.changes = changes_of_run(scenario),
		.likes_kprobes = tracing != TRACING_NEVER,
		.force = force,
	};
	int err;

	undo_init();
	err = watchdog_start(timeout);
	if (err)
		return err;
	return admission_request(&request);
}

static enum status failure(void)
{
	return was_misused() ? STATUS_MISUSE : STATUS_FAILED;
}

static enum status try_scenario(const struct scenario *scenario)
{
	unsigned int changes = changes_of_run(scenario);
	int err;

	err = admit(scenario);
	if (!err)
		err = label_take();
	if (undo_all() || err)
		return failure();
	printf("%s would run, and change for the whole host: %s\n",
	       scenario->name,
	       changes ? host_wide_settings(changes).text : "nothing");
	return STATUS_OK;
}

static enum status run_scenario(const struct scenario *scenario)
{
	int err = admit(scenario);
	bool failed;

	if (!err && switch_list)
		err = switch_set_list(switch_list);
	if (err || label_take()) {
		undo_all();
		return failure();
	}
	if (scenario->changes & HOST_SWITCHES)
		label_waive();
	raise_file_limit();
	counters_set_tracing(tracing);

	label_record();
	failed = scenario->run() || record_any_failed();
	err = label_verify();
	if (undo_all())
		failed = true;
	/* Print no end record, so that nobody takes the samples for a result. */
	if (err)
		return failure();

	record_begin("end");
	record_text("status", failed ? "failed" : "ok");
	record_end();

	if (failed)
		return failure();
	return record_only_skipped() ? STATUS_UNKNOWN : STATUS_OK;
}

static enum status restore(void)
{
	if (geteuid()) {
		fail(EPERM, "--restore needs root");
		return STATUS_FAILED;
	}
	undo_init();
	if (watchdog_start(0) || revert_dead_runs())
		return STATUS_FAILED;
	return STATUS_OK;
}

static enum status dispatch(int argc, char **argv)
{
	const struct opt *tables[] = { common_options, NULL, NULL };
	const struct scenario *scenario;

	if (argc < 2) {
		print_usage(stderr);
		return STATUS_MISUSE;
	}
	if (wants_help(argv[1])) {
		print_usage(stdout);
		return STATUS_OK;
	}
	if (!strcmp(argv[1], "--list")) {
		scenario_print_list();
		return STATUS_OK;
	}
	if (!strcmp(argv[1], "--restore")) {
		if (argc == 2)
			return restore();
		misuse("unexpected argument '%s'", argv[2]);
		return STATUS_MISUSE;
	}

	scenario = scenario_find(argv[1]);
	if (!scenario) {
		misuse("there is no scenario called '%s'", argv[1]);
		hint("--list names them");
		return STATUS_MISUSE;
	}
	for (int i = 2; i < argc; i++) {
		if (wants_help(argv[i])) {
			print_help(scenario);
			return STATUS_OK;
		}
	}

	tables[1] = scenario->options;
	if (options_parse(tables, argc - 2, argv + 2) ||
	    (switch_list && switch_check_list(switch_list)))
		return STATUS_MISUSE;
	if (dry_run)
		return try_scenario(scenario);
	return run_scenario(scenario);
}

int main(int argc, char **argv)
{
	enum status code = dispatch(argc, argv);

	errno = 0;
	if (!fflush(stdout) && !ferror(stdout))
		return code;
	fail_errno(errno, "cannot write to standard output");
	return STATUS_FAILED;
}
