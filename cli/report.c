// SPDX-License-Identifier: GPL-2.0-only
/* unstall report: the episodes that unstall record has left in the journal. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "cli/commands.h"
#include "cli/history/timeline.h"
#include "cli/history/worth.h"
#include "cli/util/file.h"
#include "cli/util/options.h"
#include "cli/util/table.h"
#include "cli/util/text.h"
#include "cli/util/util.h"
#include "cli/watch/view.h"

#define DAY 86400
#define LINE_WIDTH 79

struct options {
	time_t since, until;
	const char *name, *plot;
	bool json;
};

struct listing {
	const char *name; /* escaped */
	json_t *episodes;
	struct worth worth;
};

static const struct argp_option option_table[] = {
	{ "since", 'S', "WHEN", 0,
	  "list episodes from then on (default 24h ago)", 0 },
	{ "until", 'U', "WHEN", 0, "and up to then (default now)", 0 },
	{ "plot", 'p', "FILE.svg", 0, "draw them, with gnuplot", 0 },
	{ "json", 'j', NULL, 0, "print JSON", 0 },
	{}
};

/* "90m", "-2h" or "3 days ago". */
static bool parse_age(const char *text, time_t *when)
{
	static const struct {
		const char *plural;
		time_t seconds;
	} units[] = { { "seconds", 1 },
		      { "minutes", 60 },
		      { "hours", 3600 },
		      { "days", DAY },
		      { "weeks", 7 * DAY } };
	uint64_t number;
	const char *unit = text_number(text + (*text == '-'), 10, &number);
	size_t len;

	if (!unit)
		return false;
	unit += *unit == ' ';
	len = strcspn(unit, " ");
	if (!len || (unit[len] && strcmp(unit + len, " ago") != 0))
		return false;

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (strncmp(unit, units[i].plural, len) != 0)
			continue;
		*when = time(NULL);
		*when -= MIN(number, (uint64_t)*when / units[i].seconds) *
			 units[i].seconds;
		return true;
	}
	return false;
}

static bool parse_date(const char *text, time_t *when)
{
	static const char *const formats[] = { "%Y-%m-%dT%T", "%Y-%m-%d %T",
					       "%Y-%m-%dT%R", "%Y-%m-%d %R",
					       "%Y-%m-%d",    "%T",
					       "%R",	      "today",
					       "yesterday" };
	time_t now = time(NULL);

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		const char *end;
		struct tm date;
		int day;

		localtime_r(&now, &date);
		date.tm_hour = date.tm_min = date.tm_sec = 0;
		date.tm_isdst = -1;
		end = strptime(text, formats[i], &date);
		if (!end || *end)
			continue;

		day = date.tm_mday;
		if (!strcmp(text, "yesterday"))
			date.tm_mday--;
		*when = MAX(mktime(&date), 0);
		/* mktime() would take 30 February for a day in March. */
		return date.tm_mday == day || !isdigit((unsigned char)*text);
	}
	return false;
}

static time_t option_time(struct argp_state *state, const char *text)
{
	time_t when = time(NULL) + 1;

	if (strcmp(text, "now") != 0 && !parse_age(text, &when) &&
	    !parse_date(text, &when))
		argp_error(
			state,
			"'%s' is not a time such as 2h, 7d, yesterday, 14:30 or '2027-01-31 14:30'",
			text);
	return when;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;

	if (key == 'S')
		options->since = option_time(state, arg);
	else if (key == 'U')
		options->until = option_time(state, arg);
	else if (key == 'p')
		options->plot = arg;
	else if (key == 'j')
		options->json = true;
	else if (key == ARGP_KEY_ARG && !options->name)
		options->name = arg;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp argp = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "[NAME|PID|PROXMOX-ID]",
	.doc = "List the episodes that 'unstall record' has seen, of all VMs or of one, and estimate how much of the lost time the patched kernel would remove. Needs to read the system's journal.\v"
	       "WHEN is an age, such as 90m or 7d; today or yesterday; or a local time, such as 14:30 or '2027-01-31 14:30'.\n"
	       "Exit status: 3 if nothing was recorded in that time, the VM has no episode, or faults could not be timed.",
};

static bool is_of_vm(const struct episode *episode, const char *name)
{
	AUTO_FREE char *pid = xasprintf("%ju", (uintmax_t)episode->pid);
	AUTO_FREE char *proxmox_id =
		xasprintf("%ju", (uintmax_t)episode->proxmox_id);

	return text_equal(name, episode->name) || text_equal(name, pid) ||
	       text_equal(name, episode->id) ||
	       (episode->proxmox_id && text_equal(name, proxmox_id));
}

static void collect(const struct episode *episode, void *data)
{
	struct listing *listing = data;
	json_t *json, *all = listing->episodes;
	size_t at = json_array_size(all);

	if (listing->name && !is_of_vm(episode, listing->name))
		return;
	worth_add(&listing->worth, episode);

	/* They were written as they ended, which is nearly the order of beginning. */
	json = episode_to_json(episode);
	while (at && json_get_number(json_array_get(all, at - 1), "began") >
			     json_get_number(json, "began"))
		at--;
	json_array_insert_new(all, at, json);
}

static void add_line(struct table *table, json_t *episode)
{
	bool timed = json_is_true(json_object_get(episode, "timed"));
	AUTO_FREE char *began = view_time(json_get_number(episode, "began"));
	AUTO_FREE char *length =
		view_seconds(json_object_get(episode, "seconds"));
	AUTO_FREE char *percent =
		xasprintf("%s%.1f", timed ? "" : ">",
			  json_get_number(episode, "stall_percent"));
	AUTO_FREE char *lost =
		view_seconds(json_object_get(episode, "lost_seconds"));
	AUTO_FREE char *worst =
		view_seconds(json_object_get(episode, "worst_stall_seconds"));

	table_add(table, (const char *[]){ began, length, percent, lost, worst,
					   json_get_text(episode, "cause"),
					   json_get_text(episode, "name") });
}

static void print_episodes(json_t *episodes)
{
	static const char *const headings[] = { "BEGAN", ">LENGTH", ">STALL%",
						">LOST", ">WORST",  "CAUSE",
						"NAME" };
	struct table *table = table_create(headings, ARRAY_SIZE(headings));
	AUTO_FREE char *text = NULL, *meanings = view_meanings(episodes);
	json_t *episode;
	size_t i;

	json_array_foreach(episodes, i, episode)
		add_line(table, episode);
	text = table_to_text(table);
	printf("%s\n%s\n", text, meanings);
}

static char *format_span(double seconds)
{
	if (seconds < 120)
		return xasprintf("%.0f seconds", seconds);
	if (seconds < 2 * 3600)
		return xasprintf("%.0f minutes", seconds / 60);
	if (seconds < 2 * DAY)
		return xasprintf("%.1f hours", seconds / 3600);
	return xasprintf("%.1f days", seconds / DAY);
}

static void print_report(json_t *answer)
{
	json_t *episodes = json_object_get(answer, "episodes"), *note;
	AUTO_FREE char *watched =
		format_span(json_get_number(answer, "watched_seconds"));
	AUTO_FREE char *since = view_time(json_get_number(answer, "since"));
	size_t nr = json_array_size(episodes), i;

	if (nr)
		print_episodes(episodes);
	if (nr || json_get_number(answer, "watched_seconds"))
		printf("%zu episode%s since %s, in %s of recording.\n", nr,
		       nr == 1 ? "" : "s", since, watched);
	json_array_foreach(json_object_get(answer, "notes"), i, note)
		text_print_wrapped(json_string_value(note), LINE_WIDTH, 0);
	worth_print(json_object_get(answer, "patched_kernel"));
}

static json_t *list_notes(const struct history *history)
{
	json_t *notes = json_array();

	if (history->obstacle)
		json_array_append_new(
			notes,
			json_sprintf(
				"For some of that time, only waits for a CPU were recorded: %s.",
				history->obstacle));
	if (history->nr_garbled)
		json_array_append_new(
			notes,
			json_sprintf(
				"Entries of the journal that could not be read: %zu.",
				history->nr_garbled));
	return notes;
}

static enum status make_report(const struct options *options, json_t *episodes)
{
	AUTO_FREE char *name = options->name ? text_escape(options->name) :
					       NULL;
	struct listing listing = { .name = name, .episodes = episodes };
	struct history history = {
		.since_us = (uint64_t)options->since * USEC_PER_SEC,
		.until_us = (uint64_t)options->until * USEC_PER_SEC,
		.visit = collect,
		.data = &listing,
	};
	int err = history_read(&history);
	AUTO_FREE char *obstacle = history.obstacle;
	json_auto_t *answer = NULL;

	if (err)
		return report(STATUS_FAILED, "cannot read the journal: %s",
			      strerror(-err));
	if (!json_array_size(episodes))
		listing.worth.absent_vm = name;

	answer = json_pack(
		"{ss si sI sI sI sO so so}", "format", "unstall-report",
		"version", 1, "since", (json_int_t)options->since, "until",
		(json_int_t)options->until, "watched_seconds",
		(json_int_t)howmany(history.watched_us, USEC_PER_SEC),
		"episodes", episodes, "patched_kernel",
		worth_answer(&listing.worth, &history), "notes",
		list_notes(&history));
	if (options->json)
		json_print_line(answer);
	else
		print_report(answer);

	if (obstacle || listing.worth.absent_vm ||
	    (!history.watched_us && !json_array_size(episodes)))
		return STATUS_UNKNOWN;
	return STATUS_OK;
}

enum status report_main(int argc, char **argv)
{
	struct options options = { .since = -1, .until = time(NULL) + 1 };
	json_auto_t *episodes = json_array();
	enum status status;

	options_parse(&argp, argc, argv, &options);
	if (options.since < 0)
		options.since = MAX(options.until - DAY, 0);
	if (options.since >= options.until)
		return report(STATUS_MISUSE,
			      "--since must be before --until, or before now");
	if (options.plot && text_equal(options.plot, "-"))
		return report(
			STATUS_MISUSE,
			"--plot needs a file: the list goes to standard output");
	if (options.plot && file_check_writable(options.plot))
		return STATUS_FAILED;

	status = make_report(&options, episodes);
	if (status != STATUS_FAILED && options.plot &&
	    timeline_write(episodes, options.plot))
		return STATUS_FAILED;
	return status;
}
