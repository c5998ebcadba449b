// SPDX-License-Identifier: GPL-2.0-only
/* unstall top: how much time each VM loses, and why. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/util/options.h"
#include "cli/util/text.h"
#include "cli/util/util.h"
#include "cli/watch/detail.h"
#include "cli/watch/screen.h"

struct options {
	uint64_t interval_ns;
	uint64_t count; /* 0 for no end */
	const struct sort_key *key;
	const char *name; /* of the one VM to show, or NULL */
	bool json;
};

static const struct argp_option option_table[] = {
	{ "interval", 'i', "TIME", 0, "length of a sample (default 2s)", 0 },
	{ "once", '1', NULL, 0, "print one sample and exit", 0 },
	{ "count", 'n', "N", 0, "print N samples and exit", 0 },
	{ "sort", 's', "KEY", 0,
	  "stall (default), worst, faults, retries, invalidations, zapped, aged, waits, cause, name or pid",
	  0 },
	{ "json", 'j', NULL, 0, "print each sample as one line of JSON", 0 },
	{}
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;

	switch (key) {
	case 'i':
		options->interval_ns = option_duration(state, arg);
		return 0;
	case '1':
		options->count = 1;
		return 0;
	case 'n':
		options->count = option_count(state, arg);
		return 0;
	case 's':
		options->key = sort_key_by_name(arg);
		if (!options->key)
			argp_error(state, "cannot sort by '%s'", arg);
		return 0;
	case 'j':
		options->json = true;
		return 0;
	case ARGP_KEY_ARG:
		if (options->name)
			return ARGP_ERR_UNKNOWN;
		options->name = arg;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "[NAME|PID|PROXMOX-ID]",
	.doc = "Show the share of its vCPUs' time that each VM loses, its worst stall and the cause, with its faults and invalidations per second. For one VM, show the time by cause, its limits and the next step. Needs root.\v"
	       "A terminal gets a live view, and a pipe plain lines. '-' was not measured, '>' only in part, and '~' is an estimate.\n"
	       "Exit status: 3 if the last sample could not tell about some VM.",
};

/* Notes start with '#', so that a script can tell them from the rows. */
static void print_plain(json_t *sample, bool detailed)
{
	AUTO_FREE char *text = NULL, *notes = view_notes(sample);
	char *rest = notes, *line;

	if (detailed) {
		AUTO_FREE char *time = view_time(
			json_number_value(json_object_get(sample, "time")));

		printf("# %s\n", time);
		text = detail_text(sample);
	} else {
		text = view_table(sample,
				  &(struct layout){ .with_time = true });
	}
	fputs(text, stdout);
	while ((line = text_next_line(&rest)))
		printf("# %s\n", line);
}

static enum status print_samples(struct monitor *monitor,
				 const struct options *options,
				 const struct vm *only)
{
	enum status status = STATUS_OK;

	for (uint64_t n = 0; !options->count || n < options->count; n++) {
		json_auto_t *sample = monitor_next(monitor);
		bool exited;

		if (!sample)
			break;
		exited = only && !detail_focus(sample, only);
		view_sort(sample, options->key);
		if (options->json)
			json_print_line(sample);
		else
			print_plain(sample, only);
		if (stdout_flush())
			return STATUS_FAILED;
		if (exited)
			return STATUS_UNKNOWN;
		status = sample_status(sample);
	}
	return status;
}

enum status top_main(int argc, char **argv)
{
	struct options options = {
		.interval_ns = 2 * NSEC_PER_SEC,
		.key = sort_key_by_name("stall"),
	};
	struct monitor *monitor;
	enum status status;
	struct vm vm, *only = NULL;
	bool live;

	options_parse(&argp, argc, argv, &options);
	live = !options.count && !options.json && isatty(STDIN_FILENO) &&
	       isatty(STDOUT_FILENO) && !text_equal(getenv("TERM"), "dumb");

	if (options.name) {
		status = detail_choose(options.name, &vm);
		if (status != STATUS_OK)
			return status;
		only = &vm;
	}

	monitor = monitor_create(options.interval_ns);
	if (live)
		status = screen_run(monitor, options.key, only);
	else
		status = print_samples(monitor, &options, only);
	monitor_destroy(monitor);
	return status;
}
