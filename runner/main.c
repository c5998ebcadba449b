// SPDX-License-Identifier: GPL-2.0-only
/* unstall-runner: run one scenario against real KVM guests, print records. */
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "runner/counters.h"
#include "runner/knob.h"
#include "runner/record.h"
#include "runner/scenario.h"
#include "runner/switch.h"
#include "runner/undo.h"
#include "runner/vmm/arch.h"

enum exit_code {
	EXIT_FINE,
	EXIT_FAILED,
	EXIT_MISUSE,
	EXIT_UNKNOWN
};

extern const struct scenario *const scenarios[] __asm__("__start_scenarios");
extern const struct scenario *const scenarios_end[] __asm__("__stop_scenarios");

static const char *switch_list;
static uint64_t tracing;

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
	  .help = "set kernel switches for this run: NAME=0|1,... or all=0|1" },
	{ .name = "trace",
	  .type = OPT_CHOICE,
	  .value = &tracing,
	  .preset = "auto",
	  .choices = tracing_names,
	  .help = "count with tracepoints and kprobes" },
	{}
};

static void print_usage(FILE *stream)
{
	fputs("usage: unstall-runner SCENARIO [--key=value...]\n"
	      "       unstall-runner SCENARIO --help\n"
	      "       unstall-runner --list\n",
	      stream);
}

static void print_list(void)
{
	for (const struct scenario *const *s = scenarios; s < scenarios_end;
	     s++)
		printf("%s\t%s\n", (*s)->name, (*s)->summary);
}

static void print_help(const struct scenario *scenario)
{
	printf("%s: %s\n\n", scenario->name, scenario->summary);
	options_print_help(scenario->options);
	options_print_help(common_options);
}

static const struct scenario *find_scenario(const char *name)
{
	for (const struct scenario *const *s = scenarios; s < scenarios_end;
	     s++) {
		if (!strcmp((*s)->name, name))
			return *s;
	}
	return NULL;
}

static bool wants_help(const char *arg)
{
	return !strcmp(arg, "--help") || !strcmp(arg, "-h");
}

static long usable_cpus(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return sysconf(_SC_NPROCESSORS_ONLN);
	return CPU_COUNT(&allowed);
}

static void record_host(void)
{
	struct utsname uts;
	const char *name;
	char key[64];

	uname(&uts);
	record_begin("host");
	record_text("arch", arch_name);
	record_text("kernel", uts.release);
	record_u64("cpus", usable_cpus());
	record_u64("page_size", host_page_size());
	record_u64("emulated", arch_is_emulated());
	for (unsigned int i = 0; (name = switch_name(i)); i++) {
		int on = switch_get(name);

		snprintf(key, sizeof(key), "switch.%s", name);
		if (on >= 0)
			record_u64(key, on);
	}
	record_end();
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

static enum exit_code run_scenario(const struct scenario *scenario)
{
	bool failed;

	raise_file_limit();
	counters_set_tracing(tracing);
	undo_init();
	if (switch_list && switch_set_list(switch_list)) {
		undo_all();
		return was_misused() ? EXIT_MISUSE : EXIT_FAILED;
	}

	record_host();
	failed = scenario->run() || record_any_failed();
	undo_all();
	failed |= !knobs_restored();

	record_begin("end");
	record_text("status", failed ? "failed" : "ok");
	record_end();

	if (ferror(stdout)) {
		fail(EIO, "cannot write the records to standard output");
		return EXIT_FAILED;
	}
	if (failed)
		return was_misused() ? EXIT_MISUSE : EXIT_FAILED;
	return record_only_skipped() ? EXIT_UNKNOWN : EXIT_FINE;
}

int main(int argc, char **argv)
{
	const struct opt *tables[] = { common_options, NULL, NULL };
	const struct scenario *scenario;

	if (argc < 2) {
		print_usage(stderr);
		return EXIT_MISUSE;
	}
	if (wants_help(argv[1])) {
		print_usage(stdout);
		return EXIT_FINE;
	}
	if (!strcmp(argv[1], "--list")) {
		print_list();
		return EXIT_FINE;
	}

	scenario = find_scenario(argv[1]);
	if (!scenario) {
		misuse("there is no scenario called '%s'", argv[1]);
		hint("--list names them");
		return EXIT_MISUSE;
	}
	for (int i = 2; i < argc; i++) {
		if (wants_help(argv[i])) {
			print_help(scenario);
			return EXIT_FINE;
		}
	}

	tables[1] = scenario->options;
	if (options_parse(tables, argc - 2, argv + 2))
		return EXIT_MISUSE;
	return run_scenario(scenario);
}
