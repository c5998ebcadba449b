// SPDX-License-Identifier: GPL-2.0-only
#include "runner/harness/scenario.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NAME_WIDTH 15

extern const struct scenario *const scenarios[] __asm__("__start_scenarios");
extern const struct scenario *const scenarios_end[] __asm__("__stop_scenarios");

enum kind {
	KIND_BENCHMARK,
	KIND_SELFTEST,
	KIND_TOOL,
	NR_KINDS
};

static const struct {
	const char *name;
	const char *heading;
} kinds[NR_KINDS] = {
	[KIND_BENCHMARK] = { "benchmark",
			     "Benchmarks measure what a stall costs:" },
	[KIND_SELFTEST] = { "selftest",
			    "Selftests check that the kernel is correct:" },
	[KIND_TOOL] = { "tool", "Tools serve the other commands:" },
};

static size_t nr_scenarios(void)
{
	return scenarios_end - scenarios;
}

static enum kind kind_of(const struct scenario *scenario)
{
	if (strstr(scenario->file, "runner/selftests/"))
		return KIND_SELFTEST;
	if (strstr(scenario->file, "runner/tools/"))
		return KIND_TOOL;
	return KIND_BENCHMARK;
}

const struct scenario *scenario_find(const char *name)
{
	for (size_t i = 0; i < nr_scenarios(); i++) {
		if (!strcmp(scenarios[i]->name, name))
			return scenarios[i];
	}
	return NULL;
}

static void print_for_script(const struct scenario *scenario)
{
	printf("%s\t%s: %s", scenario->name, kinds[kind_of(scenario)].name,
	       scenario->summary);
	if (scenario->changes)
		printf(" [host-wide: %s]",
		       host_wide_names(scenario->changes).text);
	putchar('\n');
}

static void print_for_reader(const struct scenario *scenario)
{
	printf("  %-*s %s\n", NAME_WIDTH, scenario->name, scenario->summary);
	if (scenario->changes)
		printf("  %-*s [host-wide: %s]\n", NAME_WIDTH, "",
		       host_wide_names(scenario->changes).text);
}

static void print_kind(enum kind kind, bool on_terminal)
{
	bool first = true;

	for (size_t i = 0; i < nr_scenarios(); i++) {
		if (kind_of(scenarios[i]) != kind)
			continue;
		if (!on_terminal) {
			print_for_script(scenarios[i]);
			continue;
		}
		if (first && kind != KIND_BENCHMARK)
			putchar('\n');
		if (first)
			puts(kinds[kind].heading);
		first = false;
		print_for_reader(scenarios[i]);
	}
}

void scenario_print_list(void)
{
	for (enum kind kind = 0; kind < NR_KINDS; kind++)
		print_kind(kind, isatty(STDOUT_FILENO));
}
