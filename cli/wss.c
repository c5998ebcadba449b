// SPDX-License-Identifier: GPL-2.0-only
/* unstall wss: how much of their memory VMs used over a window. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/host/choose.h"
#include "cli/host/files.h"
#include "cli/host/vms.h"
#include "cli/util/options.h"
#include "cli/util/text.h"
#include "cli/wss/answer.h"
#include "cli/wss/method.h"
#include "cli/wss/progress.h"

#define DEFAULT_RATE 250000
#define MAX_RANGE_BYTES (1ULL << 46)

struct options {
	const char *vm;
	struct wss_request request;
	struct ram ram;
	bool all, json;
};

static const struct argp_option option_table[] = {
	{ "all", 'a', NULL, 0, "measure every VM, in the same window", 0 },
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

	if (key == 'a')
		options->all = true;
	else if (key == 'w')
		options->request.window_ns = option_duration(state, arg);
	else if (key == 'r')
		add_range(state, arg, &options->ram);
	else if (key == 'R')
		options->request.rate = option_count(state, arg);
	else if (key == 'j')
		options->json = true;
	else if (key == ARGP_KEY_ARG && !options->vm)
		options->vm = arg;
	else if (key == ARGP_KEY_END && options->all &&
		 (options->vm || options->ram.nr))
		argp_error(state, "--all takes neither a VM nor --range");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp argp = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "[NAME|PID|PROXMOX-ID]",
	.doc = "Measure how much of its RAM a VM touches over a window, through idle page tracking or, as an estimate, through DAMON. Needs root.\v"
	       "The VM can be left out if there is only one.\n"
	       "Exit status: 3 if it cannot measure, or with --all if it cannot measure them all.",
};

/* Returns false while the VMM keeps its mmap lock from us, until the last try. */
static bool try_guess(struct measurement *measurement, struct peek *maps,
		      bool last_try)
{
	int err;

	if (measurement->why || measurement->ram.nr)
		return true;
	err = ram_guess(&measurement->ram, measurement->vm, maps);
	if (err == -EINPROGRESS && !last_try)
		return false;

	if (err)
		measurement->why = host_explain("its memory map", -err);
	else if (!measurement->ram.nr)
		measurement->why = xstrdup(
			"no mapping looks like guest RAM: give --range");
	return true;
}

/* The waits for stuck VMMs do not add up. */
static void guess_ram(struct measurement *measurements, size_t nr)
{
	AUTO_FREE struct peek *maps = xcalloc(nr, sizeof(*maps));
	uint64_t deadline_ns = now_ns() + WSS_PATIENCE_NS;

	for (;;) {
		bool last_try = now_ns() >= deadline_ns, done = true;

		for (size_t i = 0; i < nr; i++)
			done &= try_guess(&measurements[i], &maps[i], last_try);
		if (done)
			break;
		sleep_until(now_ns() + NSEC_PER_SEC / 10);
	}
	for (size_t i = 0; i < nr; i++)
		peek_stop(&maps[i]);
}

/* Takes back an answer that cannot be trusted. */
static void validate(struct measurement *measurement)
{
	const char *why;

	if (measurement->vm->pid && !vm_alive(measurement->vm))
		why = "it exited during the window";
	else if (measurement->why || measurement->pages.measured)
		return;
	else if (measurement->pages.resident)
		why = "none of its resident pages can be tracked";
	else
		why = "no page in the range is resident";
	free(measurement->why);
	measurement->why = xstrdup(why);
}

static json_t *measure(const struct options *options, const struct vm *vms,
		       size_t nr, struct circumstances *circumstances)
{
	AUTO_FREE struct measurement *measurements =
		xcalloc(nr, sizeof(*measurements));
	json_t *answers = json_array();

	for (size_t i = 0; i < nr; i++) {
		measurements[i].vm = &vms[i];
		if (!vms[i].pid)
			measurements[i].why =
				xstrdup("its process was not found");
	}
	for (size_t i = 0; i < options->ram.nr; i++)
		ram_add(&measurements->ram, options->ram.ranges[i]);
	guess_ram(measurements, nr);
	method_measure(&options->request, measurements, nr,
		       &circumstances->remedy);
	progress_clear();

	for (size_t i = 0; i < nr; i++) {
		validate(&measurements[i]);
		json_array_append_new(answers, answer_create(&measurements[i],
							     circumstances));
		ram_destroy(&measurements[i].ram);
		free(measurements[i].why);
	}
	return answers;
}

/* VMs that failed for the same reason share a line. Returns how many failed. */
static size_t report_unknown(json_t *answers)
{
	json_auto_t *by_reason = json_names_by_reason(answers);
	json_t *names, *name;
	size_t i, nr = 0;
	const char *why;

	json_object_foreach(by_reason, why, names) {
		AUTO_FREE char *list = NULL;

		json_array_foreach(names, i, name)
			append(&list, ", ", "%s", json_string_value(name));
		report(0, "the working set of %s is unknown: %s", list, why);
		nr += json_array_size(names);
	}
	return nr;
}

static void print_answers(const struct options *options, json_t *answers,
			  const struct circumstances *circumstances)
{
	bool any_known = false;
	json_t *answer;
	size_t i;

	json_array_foreach(answers, i, answer) {
		any_known |= !json_get_text(answer, "unknown");
		if (options->json)
			json_print_line(answer);
	}
	if (options->json || !any_known)
		return;
	if (options->all)
		answer_print_table(answers, circumstances);
	else
		answer_print(json_array_get(answers, 0), circumstances);
}

static enum status run(const struct options *options, const struct vm *vms,
		       size_t nr)
{
	struct circumstances circumstances = {
		.rate = options->request.rate,
		.guessed = !options->ram.nr,
		.lower_bound = method_misses_accesses(),
	};
	json_auto_t *answers = measure(options, vms, nr, &circumstances);
	AUTO_FREE char *remedy = circumstances.remedy;

	print_answers(options, answers, &circumstances);
	if (!report_unknown(answers))
		return STATUS_OK;
	if (remedy)
		hint("%s", remedy);
	return STATUS_UNKNOWN;
}

static int compare_names(const void *a, const void *b)
{
	const struct vm *x = a, *y = b;

	return strcmp(x->name, y->name);
}

static enum status run_all(const struct options *options, struct vm_list *list)
{
	enum status status;

	if (!list->nr)
		return vm_report_absence(list, NULL);
	qsort(list->vms, list->nr, sizeof(*list->vms), compare_names);
	status = run(options, list->vms, list->nr);
	if (list->complete)
		return status;
	return report(STATUS_UNKNOWN, "there may be more VMs: %s",
		      list->no_debugfs);
}

static enum status run_one(const struct options *options,
			   const struct vm_list *list)
{
	const struct vm *vm = NULL;
	enum status status = vm_choose(list, options->vm, &vm);

	if (status == STATUS_MISUSE)
		hint("--all measures every one");
	if (status)
		return status;
	return run(options, vm, 1);
}

enum status wss_main(int argc, char **argv)
{
	struct options options = {
		.request = { .window_ns = 10 * NSEC_PER_SEC,
			     .rate = DEFAULT_RATE },
	};
	struct vm_list list;
	enum status status;

	options_parse(&argp, argc, argv, &options);
	vm_list_read(&list);
	if (options.all)
		status = run_all(&options, &list);
	else
		status = run_one(&options, &list);
	vm_list_destroy(&list);
	ram_destroy(&options.ram);
	return status;
}
