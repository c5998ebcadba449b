// SPDX-License-Identifier: GPL-2.0-only
/* unstall top: which VM is being stalled, and by what. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/util/options.h"
#include "cli/util/text.h"
#include "cli/util/util.h"
#include "cli/watch/screen.h"

struct options {
	uint64_t interval_ns;
	uint64_t count; /* 0 for no end */
	const struct sort_key *key;
	bool json;
};

static const struct argp_option option_table[] = {
	{ "interval", 'i', "TIME", 0, "length of a sample (default 2s)", 0 },
	{ "once", '1', NULL, 0, "print one sample and exit", 0 },
	{ "count", 'n', "N", 0, "print N samples and exit", 0 },
	{ "sort", 's', "KEY", 0,
	  "faults (default), retries, invalidations, zapped, aged, waits, cause, name or pid",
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
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = option_table,
	.parser = parse_option,
	.doc = "Show each VM's faults, retries, invalidations, pages zapped, pages aged and lock waits per second, and what causes them. Needs root.\v"
	       "A terminal gets a live view, and a pipe plain lines. '-' was not measured; '~' is inferred from tracepoints.\n"
	       "Exit status: 3 if the last sample could not tell about some VM.",
};

/* Notes start with '#', so that a script can tell them from the rows. */
static void print_plain(json_t *sample)
{
	AUTO_FREE char *table = view_table(sample), *notes = view_notes(sample);
	char *rest = notes, *line;

	fputs(table, stdout);
	while ((line = text_next_line(&rest)))
		printf("# %s\n", line);
}

static enum status print_samples(struct monitor *monitor,
				 const struct options *options)
{
	enum status status = STATUS_OK;

	for (uint64_t n = 0; !options->count || n < options->count; n++) {
		json_auto_t *sample = monitor_next(monitor);

		if (!sample)
			break;
		view_sort(sample, options->key);
		if (options->json)
			json_print_line(sample);
		else
			print_plain(sample);
		if (stdout_flush())
			return STATUS_FAILED;
		status = sample_status(sample);
	}
	return status;
}

enum status top_main(int argc, char **argv)
{
	struct options options = {
		.interval_ns = 2 * NSEC_PER_SEC,
		.key = sort_key_by_name("faults"),
	};
	struct monitor *monitor;
	enum status status;
	bool live;

	options_parse(&argp, argc, argv, &options);
	live = !options.count && !options.json && isatty(STDIN_FILENO) &&
	       isatty(STDOUT_FILENO) && !text_equal(getenv("TERM"), "dumb");

	monitor = monitor_create(options.interval_ns);
	if (live)
		status = screen_run(monitor, options.key);
	else
		status = print_samples(monitor, &options);
	monitor_destroy(monitor);
	return status;
}
