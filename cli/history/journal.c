// SPDX-License-Identifier: GPL-2.0-only
#include "cli/history/journal.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <syslog.h>
#include <unistd.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "cli/host/files.h"
#include "cli/util/text.h"

#define EPISODE_ID "6c1f0b5e8d2a4f7c9b3e5a7d41c8e902"
#define PULSE_ID "b84d27a93e6f4c15a0d9c2f7e5138b6a"

#define MAX_FIELDS (20 + NR_CAUSES)
/* A pulse may be late by a sample, and an episode is written after its lull. */
#define SLACK_US (60ULL * USEC_PER_SEC)
/* 292 years. Sums of larger numbers could overflow. */
#define MAX_NUMBER (1ULL << 53)

struct fields {
	struct iovec all[MAX_FIELDS];
	int nr;
};

/* One run of the recorder, from its start to the last that was heard of it. */
struct run {
	uint64_t began_us, heard_us;
	bool alive;
};

PRINTF_LIKE(2)
static void add_field(struct fields *fields, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	fields->all[fields->nr++] = (struct iovec){ text, strlen(text) };
}

static void add_number(struct fields *fields, const char *name, uint64_t number)
{
	add_field(fields, "%s=%ju", name, (uintmax_t)number);
}

static void send_fields(struct fields *fields, const char *id, int priority)
{
	int err;

	add_field(fields, "MESSAGE_ID=%s", id);
	add_field(fields, "SYSLOG_IDENTIFIER=unstall");
	add_number(fields, "PRIORITY", priority);
	err = sd_journal_sendv(fields->all, fields->nr);
	if (err)
		report(0, "cannot write to the journal: %s", strerror(-err));
	while (fields->nr)
		free(fields->all[--fields->nr].iov_base);
}

static char *field_of_cause(enum cause cause)
{
	char *name = xasprintf("UNSTALL_LOST_%s_USEC", cause_info[cause].name);

	for (char *c = name; *c; c++)
		*c = *c == '-' ? '_' : toupper(*c);
	return name;
}

void history_write_episode(const struct episode *episode)
{
	const char *cause_name = cause_info[episode_cause(episode)].name;
	struct fields fields = {};

	add_field(&fields,
		  "MESSAGE=%s lost %s%.0f%% of its time for %.0f s: %s",
		  episode->name, episode->timed ? "" : "at least ",
		  episode_percent(episode),
		  (double)episode->length_us / USEC_PER_SEC, cause_name);
	add_field(&fields, "UNSTALL_VM=%s", episode->name);
	add_field(&fields, "UNSTALL_ID=%s", episode->id);
	add_field(&fields, "UNSTALL_CAUSE=%s", cause_name);
	add_number(&fields, "UNSTALL_PID", episode->pid);
	if (episode->proxmox_id)
		add_number(&fields, "UNSTALL_PROXMOX_ID", episode->proxmox_id);
	add_number(&fields, "UNSTALL_VCPUS", episode->nr_vcpus);
	add_number(&fields, "UNSTALL_BEGAN_USEC", episode->began_us);
	add_number(&fields, "UNSTALL_LENGTH_USEC", episode->length_us);
	add_number(&fields, "UNSTALL_LOST_USEC", episode_lost_us(episode));
	if (episode->timed)
		add_number(&fields, "UNSTALL_WORST_USEC", episode->worst_us);
	if (episode->estimated)
		add_number(&fields, "UNSTALL_AVOIDABLE_USEC",
			   episode->avoidable_us);
	for (int cause = 0; cause < NR_CAUSES; cause++) {
		AUTO_FREE char *name = field_of_cause(cause);

		if (episode->lost_us[cause])
			add_number(&fields, name, episode->lost_us[cause]);
	}
	send_fields(&fields, EPISODE_ID, LOG_NOTICE);
}

void history_write_pulse(uint64_t since_us, const char *obstacle, bool last)
{
	struct fields fields = {};

	if (last)
		add_field(&fields, "MESSAGE=no longer watching for stalls");
	else if (obstacle)
		add_field(
			&fields,
			"MESSAGE=watching only for waits for a CPU; cannot time faults: %s",
			obstacle);
	else
		add_field(&fields, "MESSAGE=watching for stalls");
	add_number(&fields, "UNSTALL_BEGAN_USEC", since_us);
	add_number(&fields, "UNSTALL_STOPPED", last);
	if (obstacle)
		add_field(&fields, "UNSTALL_OBSTACLE=%s", obstacle);
	send_fields(&fields, PULSE_ID,
		    obstacle && !last ? LOG_WARNING : LOG_INFO);
}

/* Escaped, or NULL if the entry has no such field. */
static char *read_text(sd_journal *journal, const char *name)
{
	size_t skip = strlen(name) + 1, size;
	AUTO_FREE char *raw = NULL;
	const void *data;

	if (sd_journal_get_data(journal, name, &data, &size) < 0)
		return NULL;
	raw = allocated(strndup((const char *)data + skip, size - skip));
	return text_escape(raw);
}

static bool read_number(sd_journal *journal, const char *name, uint64_t *number)
{
	AUTO_FREE char *text = read_text(journal, name);
	const char *end = text_number(text, 10, number);

	if (end && !*end && *number < MAX_NUMBER)
		return true;
	*number = 0;
	return false;
}

static bool read_episode(sd_journal *journal, struct episode *episode)
{
	uint64_t lost_us;

	episode->name = read_text(journal, "UNSTALL_VM");
	episode->id = read_text(journal, "UNSTALL_ID");
	read_number(journal, "UNSTALL_PROXMOX_ID", &episode->proxmox_id);
	episode->timed =
		read_number(journal, "UNSTALL_WORST_USEC", &episode->worst_us);
	episode->estimated = read_number(journal, "UNSTALL_AVOIDABLE_USEC",
					 &episode->avoidable_us);
	for (int cause = 0; cause < NR_CAUSES; cause++) {
		AUTO_FREE char *name = field_of_cause(cause);

		read_number(journal, name, &episode->lost_us[cause]);
	}

	if (!episode->name || !episode->id ||
	    !read_number(journal, "UNSTALL_PID", &episode->pid) ||
	    !read_number(journal, "UNSTALL_VCPUS", &episode->nr_vcpus) ||
	    !read_number(journal, "UNSTALL_BEGAN_USEC", &episode->began_us) ||
	    !read_number(journal, "UNSTALL_LENGTH_USEC", &episode->length_us) ||
	    !read_number(journal, "UNSTALL_LOST_USEC", &lost_us) ||
	    !episode->length_us || lost_us < episode_lost_us(episode))
		return false;

	/* A later release may know causes that we do not. */
	episode->lost_us[CAUSE_UNKNOWN] += lost_us - episode_lost_us(episode);
	return true;
}

static uint64_t overlap_us(const struct history *history, uint64_t from_us,
			   uint64_t to_us)
{
	from_us = MAX(from_us, history->since_us);
	to_us = MIN(to_us, history->until_us);
	return to_us > from_us ? to_us - from_us : 0;
}

static void take_episode(struct history *history, sd_journal *journal)
{
	struct episode episode = {};

	if (!read_episode(journal, &episode))
		history->nr_garbled++;
	else if (overlap_us(history, episode.began_us,
			    episode.began_us + episode.length_us))
		history->visit(&episode, history->data);
	episode_destroy(&episode);
}

static bool is_of_this_boot(sd_journal *journal)
{
	AUTO_FREE char *written = read_text(journal, "_BOOT_ID");
	AUTO_FREE char *current = host_read("/proc/sys/kernel/random/boot_id");
	sd_id128_t a, b;

	return written && current && sd_id128_from_string(written, &a) >= 0 &&
	       sd_id128_from_string(current, &b) >= 0 && sd_id128_equal(a, b);
}

/* A recorder that is killed cannot say that it stopped. */
static bool is_writer_alive(sd_journal *journal)
{
	AUTO_FREE char *written = read_text(journal, "_COMM"), *current = NULL;
	uint64_t pid;

	if (!written || !is_of_this_boot(journal) ||
	    !read_number(journal, "_PID", &pid))
		return false;
	current = host_read("/proc/%ju/comm", (uintmax_t)pid);
	return text_equal(current, written);
}

/*
 * Time before the oldest pulse that is left does not count, even if its run began
 * earlier: the journal has dropped those episodes too. Nor does a longer gap than
 * pulses leave, in which the host slept or its clock was set.
 */
static void take_pulse(struct history *history, sd_journal *journal,
		       struct run *run, uint64_t at_us)
{
	uint64_t due_us = run->heard_us + HISTORY_PULSE_US + SLACK_US;
	uint64_t began_us, stopped;

	if (!read_number(journal, "UNSTALL_BEGAN_USEC", &began_us) ||
	    !read_number(journal, "UNSTALL_STOPPED", &stopped)) {
		history->nr_garbled++;
		return;
	}
	if (began_us == run->began_us)
		history->watched_us +=
			overlap_us(history, run->heard_us, MIN(at_us, due_us));
	*run = (struct run){ began_us, at_us,
			     !stopped && is_writer_alive(journal) };

	if (!history->obstacle && !stopped &&
	    overlap_us(history, at_us, at_us + HISTORY_PULSE_US))
		history->obstacle = read_text(journal, "UNSTALL_OBSTACLE");
}

static int open_journal(sd_journal **journal)
{
	AUTO_FREE char *folder = host_path("/var/log/journal");

	if (getenv("UNSTALL_ROOT"))
		return sd_journal_open_directory(journal, folder, 0);
	return sd_journal_open(journal,
			       SD_JOURNAL_LOCAL_ONLY | SD_JOURNAL_SYSTEM);
}

static int select_entries(sd_journal *journal, uint64_t since_us)
{
	/* Anyone can write an entry, but only journald sets its _UID. */
	static const char *const matches[] = { "MESSAGE_ID=" EPISODE_ID,
					       "MESSAGE_ID=" PULSE_ID,
					       "_UID=0" };

	for (size_t i = 0; i < ARRAY_SIZE(matches); i++) {
		int err = sd_journal_add_match(journal, matches[i], 0);

		if (err < 0)
			return err;
	}
	return sd_journal_seek_realtime_usec(
		journal, since_us - MIN(since_us, HISTORY_PULSE_US + SLACK_US));
}

int history_read(struct history *history)
{
	struct run run = {};
	uint64_t now_us = wall_clock_us();
	sd_journal *journal;
	int err = open_journal(&journal);

	if (err < 0)
		return err == -ENOENT ? 0 : err;
	err = select_entries(journal, history->since_us);
	while (err >= 0 && (err = sd_journal_next(journal)) > 0) {
		AUTO_FREE char *id = read_text(journal, "MESSAGE_ID");
		uint64_t at_us = 0;

		sd_journal_get_realtime_usec(journal, &at_us);
		if (text_equal(id, PULSE_ID))
			take_pulse(history, journal, &run, at_us);
		else
			take_episode(history, journal);
	}
	sd_journal_close(journal);

	/* Its next pulse is not due yet. */
	if (run.alive && run.heard_us + HISTORY_PULSE_US + SLACK_US > now_us)
		history->watched_us +=
			overlap_us(history, run.heard_us, now_us);
	return err;
}

const char *history_why_empty(void)
{
	if (geteuid() && !getenv("UNSTALL_ROOT"))
		return "the journal shows no recording, but reading it may need root";
	return "nothing was recorded in that time";
}
