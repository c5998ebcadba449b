// SPDX-License-Identifier: GPL-2.0-only
#include "cli/watch/detail.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/host/choose.h"
#include "cli/results/figure.h"
#include "cli/util/table.h"
#include "cli/util/text.h"
#include "cli/util/util.h"
#include "cli/watch/entry.h"
#include "cli/watch/limits.h"
#include "cli/watch/view.h"

#define LINE_WIDTH 79
#define INDENT 14
#define BAR_WIDTH 40
#define HARMLESS_PERCENT 1

enum status detail_choose(const char *wanted, struct vm *vm)
{
	const struct vm *chosen;
	struct vm_list list;
	enum status status;

	vm_list_read(&list);
	status = vm_choose(&list, wanted, &chosen);
	if (status == STATUS_OK) {
		*vm = *chosen;
		vm->name = NULL;
	}
	vm_list_destroy(&list);
	return status;
}

static double read_pages(const struct vm *vm, const char *name)
{
	AUTO_FREE char *text = counter_read(vm->id, name);
	uint64_t nr;

	return text_number(text, 10, &nr) ? nr : NAN;
}

/* Only x86 counts its mappings. The host's own huge pages are their ceiling. */
static void add_huge_share(json_t *entry, const struct vm *vm)
{
	double huge = (read_pages(vm, "pages_1g") * 512 +
		       read_pages(vm, "pages_2m")) *
		      512;
	double share = huge / (huge + read_pages(vm, "pages_4k"));

	if (isfinite(share)) {
		json_object_set_new(entry, "huge_percent",
				    json_rate(100 * share));
		return;
	}
	json_object_set_new(entry, "huge_percent",
			    limits_huge_percent(vm->pid));
	json_array_append_new(json_object_get(entry, "inferred"),
			      json_string("huge_percent"));
}

static double number_or_nan(json_t *object, const char *key)
{
	json_t *value = json_object_get(object, key);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

static char *next_step(json_t *entry, json_t *limits, pid_t pid)
{
	const struct cause_info *cause =
		cause_named(json_get_text(entry, "cause"));
	json_t *limit = json_object_get(limits, "memory_limit");
	json_t *quota = json_object_get(limits, "cpu_quota");

	if (number_or_nan(entry, "stall_percent") < HARMLESS_PERCENT)
		return xstrdup("None: the host is hardly holding this VM up.");
	if (!cause)
		return NULL;
	if (cause == &cause_info[CAUSE_RECLAIM] && json_is_object(limit) &&
	    limits_memory_is_full(pid))
		return xasprintf(
			"The VM is at its own memory limit. Raise it: %s",
			json_get_text(limit, "file"));
	if (cause == &cause_info[CAUSE_CPU_WAIT] && json_is_object(quota))
		return xasprintf(
			"The VM has a CPU quota. Unless the host is short of CPUs too, raise it: %s",
			json_get_text(quota, "file"));
	return xstrdup(cause->next_step);
}

bool detail_focus(json_t *sample, const struct vm *vm)
{
	json_t *entries = json_object_get(sample, "vms"), *entry, *limits;
	AUTO_FREE char *step = NULL;

	for (size_t i = json_array_size(entries); i--;) {
		entry = json_array_get(entries, i);
		if (!text_equal(json_get_text(entry, "id"), vm->id) ||
		    text_equal(json_get_text(entry, "state"), "new"))
			json_array_remove(entries, i);
	}
	entry = json_array_get(entries, 0);
	if (!entry_is_running(entry))
		return false;

	add_huge_share(entry, vm);
	limits = limits_read(vm->pid);
	step = next_step(entry, limits, vm->pid);
	json_object_set_new(entry, "limits", limits);
	json_object_set_new(entry, "next_step", json_text(step));
	return true;
}

static void add_field(char **text, const char *label, const char *words)
{
	AUTO_FREE char *line = xasprintf("%-*s%s", INDENT, label, words);
	AUTO_FREE char *wrapped = text_wrap(line, LINE_WIDTH, INDENT);

	append(text, "", "%s\n", wrapped);
}

static void add_table(char **text, struct table *table)
{
	AUTO_FREE char *lines = table_to_text(table);

	append(text, "", "\n%s", lines);
}

static void add_summary(char **text, json_t *entry)
{
	AUTO_FREE char *percent = view_stall_percent(entry);
	AUTO_FREE char *worst =
		view_seconds(json_object_get(entry, "worst_stall_seconds"));
	double nr_vcpus = number_or_nan(entry, "vcpus");
	AUTO_FREE char *vm = xstrdup(json_get_text(entry, "name"));
	AUTO_FREE char *lost = NULL;

	if (number_or_nan(entry, "pid") > 0)
		append(&vm, ", ", "pid %.0f", number_or_nan(entry, "pid"));
	if (nr_vcpus > 0)
		append(&vm, ", ", "%.0f vCPU%s", nr_vcpus,
		       nr_vcpus == 1 ? "" : "s");
	if (json_is_true(json_object_get(entry, "paused")))
		append(&vm, ", ", "paused");
	add_field(text, "VM", vm);

	if (text_equal(percent, MISSING))
		lost = xstrdup("not known");
	else
		lost = xasprintf("%s%% of its vCPUs' time", percent);
	if (number_or_nan(entry, "worst_stall_seconds") > 0)
		append(&lost, "; ", "the worst stall took %s", worst);
	add_field(text, "Time lost", lost);
	add_field(text, "Cause", json_get_text(entry, "cause"));
}

static int compare_causes(const void *left, const void *right, void *percents)
{
	const struct cause_info *a = &cause_info[*(const int *)left];
	const struct cause_info *b = &cause_info[*(const int *)right];
	double x = json_number_value(json_object_get(percents, a->name));
	double y = json_number_value(json_object_get(percents, b->name));

	return compare_doubles(&y, &x) ?: (int)(a - b);
}

static void add_causes(char **text, json_t *entry)
{
	static const char *const headings[] = { "CAUSE", ">STALL%", ">INVALS/s",
						">ZAPPED/s" };
	json_t *percents = json_object_get(entry, "causes_percent");
	json_t *calls = json_object_get(entry, "causes_per_second");
	json_t *pages = json_object_get(entry, "causes_pages_per_second");
	struct table *table = NULL;
	int order[NR_CAUSES];

	for (int cause = 0; cause < NR_CAUSES; cause++)
		order[cause] = cause;
	qsort_r(order, NR_CAUSES, sizeof(*order), compare_causes, percents);

	for (int i = 0; i < NR_CAUSES; i++) {
		const char *name = cause_info[order[i]].name;
		const char *key = order[i] == CAUSE_UNKNOWN ? "unknown" : name;
		AUTO_FREE char *percent =
			view_percent(json_object_get(percents, name));
		AUTO_FREE char *nr_calls =
			view_rate(json_object_get(calls, key), false);
		AUTO_FREE char *nr_pages = view_rate(
			json_object_get(pages, key),
			view_is_inferred(entry, "causes_pages_per_second"));

		if (!(number_or_nan(percents, name) > 0 ||
		      number_or_nan(calls, key) > 0))
			continue;
		if (!table)
			table = table_create(headings, ARRAY_SIZE(headings));
		table_add(table, (const char *[]){ name, percent, nr_calls,
						   nr_pages });
	}
	if (table)
		add_table(text, table);
}

static void add_histogram(char **text, json_t *entry)
{
	static const char *const headings[] = { "LENGTH", ">STALLS", "" };
	static const char *const lengths[NR_LENGTHS] = {
		"below 10 us",	"below 100 us", "below 1 ms", "below 10 ms",
		"below 100 ms", "below 1 s",	"longer",
	};
	json_t *counts = json_object_get(entry, "stalls_by_length"), *count;
	struct table *table;
	double most = 0;
	size_t i;

	json_array_foreach(counts, i, count)
		most = fmax(most, json_number_value(count));
	if (!most)
		return;

	table = table_create(headings, ARRAY_SIZE(headings));
	json_array_foreach(counts, i, count) {
		AUTO_FREE char *number = view_rate(count, false);
		char bar[BAR_WIDTH + 1] = "";

		memset(bar, '#',
		       ceil(json_number_value(count) / most * BAR_WIDTH));
		table_add(table, (const char *[]){ lengths[i], number, bar });
	}
	add_table(text, table);
}

/* These two add nothing for a figure that is not known. */
static void add_size(char **words, double bytes, const char *what)
{
	AUTO_FREE char *size = NULL;

	if (isnan(bytes))
		return;
	size = text_size(bytes);
	append(words, ", ", "%s %s", size, what);
}

static void add_pressure(char **words, double percent, const char *what)
{
	if (!isnan(percent))
		append(words, ", ", "%s pressure %.0f%%", what, percent);
}

static void add_limits(char **text, json_t *entry)
{
	json_t *limits = json_object_get(entry, "limits");
	json_t *limit = json_object_get(limits, "memory_limit");
	double cpus =
		number_or_nan(json_object_get(limits, "cpu_quota"), "cpus");
	double huge = number_or_nan(entry, "huge_percent");
	AUTO_FREE char *mappings = NULL, *own = NULL, *host = NULL;

	if (!isnan(huge))
		mappings = xasprintf(
			"%s%.0f%% of its memory",
			view_is_inferred(entry, "huge_percent") ? "about " : "",
			huge);

	add_size(&own, number_or_nan(limits, "memory_bytes"), "in use");
	add_size(&own, number_or_nan(limit, "bytes"), "allowed");
	if (own && !json_is_object(limit))
		append(&own, ", ", "no limit");
	add_size(&own, number_or_nan(limits, "swap_bytes"), "in swap");
	add_pressure(&own, number_or_nan(limits, "memory_pressure_percent"),
		     "memory");
	if (!isnan(cpus))
		append(&own, ", ", "a quota of %.3g CPUs", cpus);

	add_size(&host, number_or_nan(limits, "host_available_bytes"),
		 "available");
	add_pressure(&host,
		     number_or_nan(limits, "host_memory_pressure_percent"),
		     "memory");
	add_pressure(&host, number_or_nan(limits, "host_cpu_pressure_percent"),
		     "CPU");

	append(text, "", "\n");
	add_field(text, "Mapped huge", mappings ?: "not known");
	add_field(text, "Its cgroup", own ?: "not known");
	add_field(text, "The host", host ?: "not known");
}

char *detail_text(json_t *sample)
{
	json_t *entry = json_array_get(json_object_get(sample, "vms"), 0);
	char *text = xstrdup("");

	if (!entry_is_running(entry))
		return text;
	add_summary(&text, entry);
	add_causes(&text, entry);
	add_histogram(&text, entry);
	add_limits(&text, entry);
	if (json_get_text(entry, "next_step"))
		add_field(&text, "Next step",
			  json_get_text(entry, "next_step"));
	return text;
}
