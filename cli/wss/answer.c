// SPDX-License-Identifier: GPL-2.0-only
/* What wss prints. */
#include "cli/wss/answer.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/util/table.h"
#include "cli/util/text.h"
#include "cli/wss/method.h"

#define LOWER_BOUND \
	"NUMA balancing is on, and hides some accesses on this kernel"

static double cpu_seconds(int who)
{
	struct rusage usage;

	getrusage(who, &usage);
	return usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

static json_t *list_ranges(const struct ram *ram)
{
	json_t *ranges = json_array();

	for (size_t i = 0; i < ram->nr; i++)
		json_array_append_new(
			ranges,
			json_sprintf("%jx-%jx", (uintmax_t)ram->ranges[i].start,
				     (uintmax_t)ram->ranges[i].end));
	return ranges;
}

static void add_figures(json_t *answer, const struct measurement *measurement)
{
	const struct page_counts *pages = &measurement->pages;
	const uint64_t page = getpagesize();
	const struct {
		const char *key;
		uint64_t value;
	} figures[] = {
		{ "working_set_bytes", pages->accessed * page },
		{ "error_bytes", measurement->error * page },
		{ "ram_bytes", ram_size(&measurement->ram) },
		{ "resident_bytes", pages->resident * page },
		{ "untracked_bytes",
		  (pages->resident - pages->measured) * page },
		{ "in_huge_pages_bytes", pages->in_large * page },
		{ "granularity_bytes", pages->largest * page },
		{ "pages_aged", measurement->nr_aged },
	};

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		json_object_set_new(answer, figures[i].key,
				    json_integer(figures[i].value));
	if (measurement->method == METHOD_DAMON)
		json_object_set_new(answer, "pages_sampled",
				    json_integer(measurement->nr_samples));
	json_object_set_new(
		answer, "window_seconds",
		json_real((double)measurement->window_ns / NSEC_PER_SEC));
	json_object_set_new(answer, "cpu_seconds",
			    json_real(cpu_seconds(RUSAGE_SELF) +
				      cpu_seconds(RUSAGE_CHILDREN)));
}

json_t *answer_create(const struct measurement *measurement,
		      const struct circumstances *circumstances)
{
	json_t *answer = json_pack(
		"{ss si ss si so sb so sn}", "format", "unstall-wss", "version",
		1, "name", measurement->vm->name, "pid", measurement->vm->pid,
		"ranges", list_ranges(&measurement->ram), "ranges_guessed",
		circumstances->guessed, "unknown", json_text(measurement->why),
		"working_set_bytes");

	if (measurement->why) {
		json_object_set_new(answer, "remedy",
				    json_text(circumstances->remedy));
		return answer;
	}
	json_object_set_new(answer, "method",
			    json_string(method_name(measurement->method)));
	json_object_set_new(answer, "lower_bound",
			    json_boolean(circumstances->lower_bound));
	add_figures(answer, measurement);
	return answer;
}

static double number(json_t *answer, const char *key)
{
	return json_number_value(json_object_get(answer, key));
}

static bool is_estimate(json_t *answer)
{
	return json_object_get(answer, "pages_sampled");
}

static void print_size(const char *before, json_t *answer, const char *key,
		       const char *after)
{
	AUTO_FREE char *size = text_size(number(answer, key));

	printf("%s%s%s", before, size, after);
}

static void print_working_set(json_t *answer, bool lower_bound)
{
	print_size(lower_bound ? "working set  at least " : "working set  ",
		   answer, "working_set_bytes", "");
	if (number(answer, "error_bytes")) {
		print_size(", give or take ", answer, "error_bytes", "\n");
		printf("estimate     from %.0f pages that DAMON watched, with 95%% confidence",
		       number(answer, "pages_sampled"));
	}
	putchar('\n');
	if (lower_bound)
		puts("lower bound  " LOWER_BOUND);
}

void answer_print(json_t *answer, const struct circumstances *circumstances)
{
	json_t *range;
	size_t i;

	printf("%s (pid %.0f), over %.1f s\n", json_get_text(answer, "name"),
	       number(answer, "pid"), number(answer, "window_seconds"));
	print_working_set(answer, circumstances->lower_bound);
	print_size("resident     ", answer, "resident_bytes", "\n");
	if (number(answer, "untracked_bytes"))
		print_size(
			"untracked    ", answer, "untracked_bytes",
			" of that, used or not: merged, zero, hugetlb or not on an LRU list\n");

	print_size("guest RAM    ", answer, "ram_bytes", " at");
	json_array_foreach(json_object_get(answer, "ranges"), i, range)
		printf(" %s", json_string_value(range));
	puts(circumstances->guessed ? " (a guess; see --range)" : "");

	print_size("granularity  ", answer, "granularity_bytes", "");
	if (number(answer, "in_huge_pages_bytes"))
		print_size(" for the ", answer, "in_huge_pages_bytes",
			   " in huge pages: one access counts a whole one");
	printf("\ncost         %.0f pages aged, at most %ju a second; %.2f s of CPU%s\n",
	       number(answer, "pages_aged"), (uintmax_t)circumstances->rate,
	       number(answer, "cpu_seconds"),
	       is_estimate(answer) ? ", and DAMON's" : "");
}

static void add_row(struct table *table, json_t *answer)
{
	static const char *const keys[] = {
		"working_set_bytes", "error_bytes",	    "resident_bytes",
		"untracked_bytes",   "in_huge_pages_bytes", "ram_bytes",
	};
	char *cells[ARRAY_SIZE(keys) + 1];

	cells[0] = xstrdup(json_get_text(answer, "name"));
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (json_get_text(answer, "unknown"))
			cells[i + 1] = xstrdup("-");
		else
			cells[i + 1] = text_size(number(answer, keys[i]));
	}
	table_add(table, (const char *const *)cells);
	for (size_t i = 0; i < ARRAY_SIZE(cells); i++)
		free(cells[i]);
}

void answer_print_table(json_t *answers,
			const struct circumstances *circumstances)
{
	static const char *const headings[] = {
		"VM",	      ">WORKING SET", ">ERROR", ">RESIDENT",
		">UNTRACKED", ">HUGE",	      ">RAM",
	};
	struct table *table = table_create(headings, ARRAY_SIZE(headings));
	bool any_estimate = false, any_huge = false;
	AUTO_FREE char *text = NULL;
	double seconds = 0;
	json_t *answer;
	size_t i;

	json_array_foreach(answers, i, answer) {
		add_row(table, answer);
		any_estimate |= is_estimate(answer);
		any_huge |= number(answer, "in_huge_pages_bytes") > 0;
		if (number(answer, "window_seconds") > seconds)
			seconds = number(answer, "window_seconds");
	}
	text = table_to_text(table);
	printf("%s\nThe window was %.1f s.\n", text, seconds);
	if (any_estimate)
		puts("DAMON watched a sample of the pages; ERROR has 95% confidence.");
	if (any_huge)
		puts("In the RAM under HUGE, one access counts a whole huge page.");
	if (circumstances->lower_bound)
		puts("Each is a lower bound: " LOWER_BOUND ".");
}
