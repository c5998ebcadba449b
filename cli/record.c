// SPDX-License-Identifier: GPL-2.0-only
/* unstall record: watches without gaps, for the journal and for Prometheus. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/history/journal.h"
#include "cli/history/tracker.h"
#include "cli/host/files.h"
#include "cli/util/options.h"
#include "cli/util/signals.h"
#include "cli/watch/entry.h"
#include "cli/watch/monitor.h"
#include "cli/watch/prometheus.h"

#define LOCK_FILE "/run/unstall-record.lock"

#define WRITE_EVERY_NS (10 * NSEC_PER_SEC)
/* A folder that is missing or read-only stays so for long. Do not fill the log. */
#define RETRY_EVERY_NS (600 * NSEC_PER_SEC)

struct options {
	uint64_t interval_ns;
	double threshold_percent;
	const char *output;
};

struct recorder {
	struct monitor *monitor;
	uint64_t began_us;
	uint64_t next_pulse_ns, next_write_ns;
	json_t *worst_stalls; /* by id, since the last write */
	const char *obstacle; /* as the last pulse had it */
};

static const struct argp_option option_table[] = {
	{ "output", 'o', "FILE", 0, "keep Prometheus's metrics in FILE current",
	  0 },
	{ "interval", 'i', "TIME", 0, "length of a sample (default 1s)", 0 },
	{ "threshold", 't', "PERCENT", 0,
	  "the share of a VM's time whose loss is an episode (default 5)", 0 },
	{}
};

static double option_percent(struct argp_state *state, const char *text)
{
	char *end;
	double percent = strtod(text, &end);

	if (*end == '%')
		end++;
	if (*end || !(percent > 0 && percent <= 100))
		argp_error(state,
			   "'%s' is not a percentage above 0 and up to 100",
			   text);
	return percent;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;

	if (key == 'o')
		options->output = arg;
	else if (key == 'i')
		options->interval_ns = option_duration(state, arg);
	else if (key == 't')
		options->threshold_percent = option_percent(state, arg);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp argp = {
	.options = option_table,
	.parser = parse_option,
	.doc = "Watch every VM until stopped, and write an entry to systemd's journal for each episode in which one loses time. 'unstall report' lists them. Needs root.\v"
	       "To run it as a service: systemctl enable --now unstall-record",
};

static void pulse(struct recorder *recorder)
{
	const char *obstacle = monitor_obstacle(recorder->monitor);

	if (now_ns() < recorder->next_pulse_ns &&
	    obstacle == recorder->obstacle)
		return;
	history_write_pulse(recorder->began_us, obstacle, false);
	recorder->obstacle = obstacle;
	recorder->next_pulse_ns = now_ns() + HISTORY_PULSE_US * 1000;
}

/* Only some samples are written, so each takes on the worst of those before it. */
static void carry_worst_stalls(json_t *worst_stalls, json_t *sample)
{
	json_t *entry;
	size_t i;

	json_array_foreach(json_object_get(sample, "vms"), i, entry) {
		json_t *worst = json_object_get(entry, "worst_stall_seconds");
		const char *id = json_get_text(entry, "id");

		/* Another VM may take its id. */
		if (!entry_is_running(entry))
			json_object_del(worst_stalls, id);
		else if (json_number_value(worst) >
			 json_get_number(worst_stalls, id))
			json_object_set(worst_stalls, id, worst);
		else if (json_object_get(worst_stalls, id))
			json_object_set(entry, "worst_stall_seconds",
					json_object_get(worst_stalls, id));
	}
}

static void write_metrics(struct recorder *recorder, json_t *sample,
			  const char *path)
{
	int err;

	if (!path)
		return;
	carry_worst_stalls(recorder->worst_stalls, sample);
	if (now_ns() < recorder->next_write_ns)
		return;
	err = prometheus_write(sample, path, STALLS_SINCE_START);
	json_object_clear(recorder->worst_stalls);
	if (err == -ENOENT || err == -EROFS)
		recorder->next_write_ns = now_ns() + RETRY_EVERY_NS;
	else
		recorder->next_write_ns = now_ns() + WRITE_EVERY_NS;
}

static void record(const struct options *options)
{
	struct recorder recorder = {
		.monitor = monitor_create(options->interval_ns),
		.began_us = wall_clock_us(),
		.worst_stalls = json_object(),
	};
	struct tracker tracker = {
		.threshold_percent = options->threshold_percent,
		.finish = history_write_episode,
	};
	bool last;

	pulse(&recorder);
	do {
		json_auto_t *sample = NULL;

		/* A signal cuts the last sample short, but does not lose it. */
		while (!monitor_wait(recorder.monitor, -1) &&
		       !signals_pending())
			;
		last = signals_pending();
		sample = monitor_sample(recorder.monitor);
		tracker_add(&tracker, sample, wall_clock_us());
		write_metrics(&recorder, sample, options->output);
		pulse(&recorder);
	} while (!last);
	tracker_close(&tracker);
	history_write_pulse(recorder.began_us, recorder.obstacle, true);
	json_decref(recorder.worst_stalls);
	monitor_destroy(recorder.monitor);
}

/* Two recorders would write each episode twice. The lock lasts until we exit. */
static enum status take_lock(void)
{
	AUTO_FREE char *path = host_path(LOCK_FILE);
	/* In the service's sandbox the file exists, and is read-only. */
	int fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB))
		return STATUS_OK;
	if (errno == EWOULDBLOCK)
		return report(
			STATUS_FAILED,
			"another 'unstall record' is running, perhaps as unstall-record.service");
	return report(STATUS_FAILED, "cannot lock %s: %s", path,
		      strerror(errno));
}

enum status record_main(int argc, char **argv)
{
	struct options options = { .interval_ns = NSEC_PER_SEC,
				   .threshold_percent = 5 };

	options_parse(&argp, argc, argv, &options);
	/* Without journald, the library drops entries and calls that success. */
	if (!host_has(HISTORY_SOCKET))
		return report(
			STATUS_FAILED,
			"cannot write to the journal: systemd-journald is not running");
	/* "report" believes only root's entries. */
	if (geteuid() && !getenv("UNSTALL_ROOT"))
		return report(STATUS_FAILED, "recording needs root");
	if (take_lock() != STATUS_OK)
		return STATUS_FAILED;

	signals_defer();
	record(&options);
	return STATUS_OK;
}
