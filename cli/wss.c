// SPDX-License-Identifier: GPL-2.0-only
/* unstall wss: how much of its memory a VM used over a window. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/host/files.h"
#include "cli/host/idle.h"
#include "cli/host/vms.h"
#include "cli/util/json.h"
#include "cli/util/options.h"
#include "cli/util/text.h"

#define DEFAULT_RATE 250000
#define MAX_RANGE_BYTES (1ULL << 46)

struct options {
	const char *vm;
	struct idle_request request;
	bool guessed, json;
};

static const struct argp_option option_table[] = {
	{ "window", 'w', "TIME", 0, "how long to watch (default 10s)", 0 },
	{ "range", 'r', "START-END", 0,
	  "guest RAM, in hex as in /proc/PID/maps, instead of a guess; may be repeated",
	  0 },
	{ "rate", 'R', "N", 0,
	  "age at most N pages a second, a huge page counting as one (default 250000)",
	  0 },
	{ "json", 'j', NULL, 0, "print JSON", 0 },
	{}
};

static void add_range(struct argp_state *state, const char *text,
		      struct ram *ram)
{
	struct range range = {};
	const char *rest = range_parse(text, &range);

	if (!rest || *rest || range.end - range.start > MAX_RANGE_BYTES ||
	    range.end > INT64_MAX)
		argp_error(
			state,
			"'%s' is not a range such as 7f2c00000000-7f2c80000000",
			text);
	if ((range.start | range.end) % getpagesize())
		argp_error(state,
			   "'%s' does not start and end on page boundaries",
			   text);
	ram_add(ram, range);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;

	if (key == 'w')
		options->request.window_ns = option_duration(state, arg);
	else if (key == 'r')
		add_range(state, arg, &options->request.ram);
	else if (key == 'R')
		options->request.rate = option_count(state, arg);
	else if (key == 'j')
		options->json = true;
	else if (key == ARGP_KEY_ARG && !options->vm)
		options->vm = arg;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp argp = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "[NAME|PID]",
	.doc = "Measure how much of its RAM a VM touches over a window, through idle page tracking. Needs root.\v"
	       "The VM can be left out if there is only one.\n"
	       "Exit status: 3 if it cannot measure.",
};

static bool is_wanted(const struct vm *vm, const char *wanted)
{
	AUTO_FREE char *pid = xasprintf("%d", vm->pid);
	AUTO_FREE char *name = NULL;

	if (!wanted)
		return true;
	name = text_escape(wanted);
	return !strcmp(name, vm->name) || !strcmp(name, pid) ||
	       !strcmp(name, vm->id);
}

static enum status report_no_vm(const struct vm_list *list, const char *wanted)
{
	if (wanted)
		report(0, "found no VM with the name or pid '%s'", wanted);
	else
		report(0, "found no VM");

	for (size_t i = 0; i < list->nr; i++) {
		const struct vm *vm = &list->vms[i];

		if (vm->name_err) {
			AUTO_FREE char *why =
				host_explain("its name", -vm->name_err);

			hint("it may be pid %d: %s", vm->pid, why);
			return STATUS_UNKNOWN;
		}
	}
	if (!list->complete) {
		hint("%s", list->no_debugfs);
		return STATUS_UNKNOWN;
	}
	hint("'unstall top --once' lists them");
	return STATUS_FAILED;
}

static enum status choose_vm(const struct vm_list *list, const char *wanted,
			     const struct vm **vm)
{
	AUTO_FREE char *matches = NULL;
	size_t nr = 0;

	for (size_t i = 0; i < list->nr; i++) {
		if (!is_wanted(&list->vms[i], wanted))
			continue;
		*vm = &list->vms[i];
		append(&matches, ", ", "%s (%s)", (*vm)->name, (*vm)->id);
		nr++;
	}
	if (nr == 1)
		return STATUS_OK;
	if (nr)
		return report(STATUS_MISUSE, "which VM? %s", matches);

	return report_no_vm(list, wanted);
}

static int guess_ram(struct ram *ram, const struct vm *vm)
{
	uint64_t deadline_ns = now_ns() + IDLE_PATIENCE_NS;
	struct peek maps = {};
	int err;

	while ((err = ram_guess(ram, vm, &maps)) == -EINPROGRESS &&
	       now_ns() < deadline_ns)
		sleep_until(now_ns() + NSEC_PER_SEC / 10);
	peek_stop(&maps);
	return err;
}

/* Returns why there is no answer, or NULL. */
static char *measure(struct options *options, const struct vm *vm,
		     struct working_set *set)
{
	struct idle_request *request = &options->request;
	char *why = NULL;
	int err = 0;

	if (!vm->pid)
		return xstrdup("its process was not found");

	request->pid = vm->pid;
	options->guessed = !request->ram.nr;
	if (options->guessed)
		err = guess_ram(&request->ram, vm);
	if (err)
		why = host_explain("its memory map", -err);
	else if (!request->ram.nr)
		why = xstrdup("no mapping looks like guest RAM: give --range");
	else
		why = idle_measure(request, set);

	if (!vm_alive(vm)) {
		free(why);
		return xstrdup("it exited during the window");
	}
	if (why || set->measured)
		return why;
	if (set->resident)
		return xstrdup("none of its resident pages can be tracked");
	return xstrdup("no page in the range is resident");
}

static double cpu_seconds(int who)
{
	struct rusage usage;

	getrusage(who, &usage);
	return usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

static json_t *make_report(const struct options *options, const struct vm *vm,
			   const struct working_set *set, const char *why)
{
	const struct ram *ram = &options->request.ram;
	json_int_t page = getpagesize();
	json_t *ranges = json_array(), *answer;

	for (size_t i = 0; i < ram->nr; i++)
		json_array_append_new(
			ranges,
			json_sprintf("%jx-%jx", (uintmax_t)ram->ranges[i].start,
				     (uintmax_t)ram->ranges[i].end));
	answer = json_pack("{ss si ss si so sb so sn}", "format", "unstall-wss",
			   "version", 1, "name", vm->name, "pid", vm->pid,
			   "ranges", ranges, "ranges_guessed", options->guessed,
			   "unknown", json_text(why), "working_set_bytes");
	if (why)
		return answer;

	const struct {
		const char *key;
		uint64_t pages;
	} sizes[] = {
		{ "working_set_bytes", set->accessed },
		{ "ram_bytes",
		  ram_overlap(ram, (struct range){ 0, UINT64_MAX }) / page },
		{ "resident_bytes", set->resident },
		{ "untracked_bytes", set->resident - set->measured },
		{ "in_huge_pages_bytes", set->in_large },
		{ "granularity_bytes", set->largest },
	};

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		json_object_set_new(answer, sizes[i].key,
				    json_integer(sizes[i].pages * page));

	json_object_set_new(answer, "window_seconds",
			    json_real((double)set->window_ns / NSEC_PER_SEC));
	json_object_set_new(answer, "cpu_seconds",
			    json_real(cpu_seconds(RUSAGE_SELF) +
				      cpu_seconds(RUSAGE_CHILDREN)));
	json_object_set_new(answer, "pages_aged", json_integer(set->nr_aged));
	return answer;
}

static double number(json_t *answer, const char *key)
{
	return json_number_value(json_object_get(answer, key));
}

static void print_size(const char *before, json_t *answer, const char *key,
		       const char *after)
{
	AUTO_FREE char *size = text_size(number(answer, key));

	printf("%s%s%s", before, size, after);
}

static void print_report(json_t *answer, const struct options *options)
{
	json_t *range;
	size_t i;

	printf("%s (pid %.0f), over %.1f s\n", json_get_text(answer, "name"),
	       number(answer, "pid"), number(answer, "window_seconds"));
	print_size("working set  ", answer, "working_set_bytes", "\n");
	print_size("resident     ", answer, "resident_bytes", "\n");
	if (number(answer, "untracked_bytes"))
		print_size(
			"untracked    ", answer, "untracked_bytes",
			" of that, used or not: merged, zero, hugetlb or not on an LRU list\n");

	print_size("guest RAM    ", answer, "ram_bytes", " at");
	json_array_foreach(json_object_get(answer, "ranges"), i, range)
		printf(" %s", json_string_value(range));
	puts(options->guessed ? " (a guess; see --range)" : "");

	print_size("granularity  ", answer, "granularity_bytes", "");
	if (number(answer, "in_huge_pages_bytes"))
		print_size(" for the ", answer, "in_huge_pages_bytes",
			   " in huge pages: one access counts a whole one");
	printf("\ncost         %.0f pages aged, at most %ju a second; %.2f s of CPU\n",
	       number(answer, "pages_aged"), (uintmax_t)options->request.rate,
	       number(answer, "cpu_seconds"));
}

static enum status run(struct options *options, const struct vm *vm)
{
	struct working_set set = {};
	AUTO_FREE char *why = measure(options, vm, &set);
	json_auto_t *answer = make_report(options, vm, &set, why);

	if (options->json)
		json_print_line(answer);
	else if (!why)
		print_report(answer, options);
	if (why)
		return report(STATUS_UNKNOWN,
			      "the working set of %s is unknown: %s", vm->name,
			      why);
	return STATUS_OK;
}

enum status wss_main(int argc, char **argv)
{
	struct options options = {
		.request = { .window_ns = 10 * NSEC_PER_SEC,
			     .rate = DEFAULT_RATE },
	};
	const struct vm *vm = NULL;
	struct vm_list list;
	enum status status;

	options_parse(&argp, argc, argv, &options);
	vm_list_read(&list);
	status = choose_vm(&list, options.vm, &vm);
	if (!status)
		status = run(&options, vm);
	vm_list_destroy(&list);
	ram_destroy(&options.request.ram);
	return status;
}
