// SPDX-License-Identifier: GPL-2.0-only
/* unstall metrics: one sample in Prometheus's text format. */
#include "cli/host/names.h"
#include "cli/util/file.h"
#include "cli/util/options.h"
#include "cli/util/text.h"
#include "cli/util/util.h"
#include "cli/watch/monitor.h"
#include "cli/watch/prometheus.h"
#include "cli/watch/view.h"

struct options {
	uint64_t interval_ns;
	const char *output;
	bool json;
};

static const struct argp_option option_table[] = {
	{ "output", 'o', "FILE", 0,
	  "replace FILE atomically instead of printing; node_exporter reads *.prom",
	  0 },
	{ "interval", 'i', "TIME", 0, "length of the sample (default 5s)", 0 },
	{ "json", 'j', NULL, 0, "write JSON, as 'unstall top --json' does", 0 },
	{}
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;

	if (key == 'o')
		options->output = arg;
	else if (key == 'i')
		options->interval_ns = option_duration(state, arg);
	else if (key == 'j')
		options->json = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp argp = {
	.options = option_table,
	.parser = parse_option,
	.doc = "Write the figures of 'unstall top' in Prometheus's text format, for node_exporter's textfile collector. Needs root.\v"
	       "A figure that is not known has no series.\n"
	       "Exit status: 3 if it could not tell about some VM. The file is written all the same, and says so.",
};

enum status metrics_main(int argc, char **argv)
{
	struct options options = { .interval_ns = 5 * NSEC_PER_SEC,
				   .output = "-" };
	json_auto_t *sample = NULL;
	struct monitor *monitor;
	int err;

	options_parse(&argp, argc, argv, &options);
	if (file_check_writable(options.output))
		return STATUS_FAILED;

	monitor = monitor_create(options.interval_ns);
	sample = monitor_next(monitor);
	monitor_destroy(monitor);

	if (options.json)
		err = json_write(sample, options.output, SIZE_MAX);
	else
		err = prometheus_write(sample, options.output,
				       STALLS_OF_SAMPLE);
	if (err || names_save())
		return STATUS_FAILED;
	if (sample_status(sample) != STATUS_OK) {
		AUTO_FREE char *notes = view_notes(sample);
		char *rest = notes, *line;

		while ((line = text_next_line(&rest)))
			report(0, "%s", line);
	}
	return sample_status(sample);
}
