// SPDX-License-Identifier: GPL-2.0-only
/* What runs left behind that died before they could undo their changes. */
#include <stdlib.h>
#include <string.h>

#include "cli/host/files.h"
#include "cli/host/leftovers.h"
#include "cli/util/text.h"
#include "cli/wss/damon.h"
#include "lib/setting.h"

static json_t *new_leftover(const struct journal_entry *entry,
			    const char *state)
{
	AUTO_FREE char *description = xasprintf("%s %s", entry->path, state);

	return json_pack("{so so so}", "kind", json_text(entry->kind), "path",
			 json_text(entry->path), "description",
			 json_text(description));
}

/* A value that someone has changed since the run is theirs, and no leftover. */
static json_t *examine_setting(const struct journal_entry *entry)
{
	AUTO_FREE char *value = host_read("%s", entry->path);
	AUTO_FREE char *state = NULL;
	json_t *leftover;

	/* Only root can read debugfs, so others go by the journal. */
	if (value)
		setting_keep_selected(value);
	else
		value = xstrdup(entry->value);
	if (!strcmp(value, entry->original))
		return NULL;
	if (journal_entry_is_overruled(entry, value))
		return NULL;

	state = xasprintf("is %s, and was %s", value, entry->original);
	leftover = new_leftover(entry, state);
	json_object_set_new(leftover, "value", json_text(value));
	json_object_set_new(leftover, "original", json_text(entry->original));
	return leftover;
}

static json_t *examine_swap(const struct journal_entry *entry)
{
	AUTO_FREE char *backing =
		host_read(JOURNAL_LOOP_BACKING, basename(entry->path));

	if (!backing || !strstr(backing, JOURNAL_SWAP_MEMFD))
		return NULL;
	return new_leftover(entry, "is still in use as swap");
}

static json_t *examine(const struct journal_entry *entry)
{
	if (!strcmp(entry->kind, JOURNAL_SETTING))
		return examine_setting(entry);
	if (!strcmp(entry->kind, JOURNAL_SWAP))
		return examine_swap(entry);
	if (!strcmp(entry->kind, JOURNAL_BOOT) ||
	    journal_entry_is_undone(entry) || !host_has(entry->path))
		return NULL;
	return new_leftover(entry, "still exists");
}

static bool is_of_earlier_boot(const struct journal_entry *entry)
{
	AUTO_FREE char *boot = NULL;

	if (strcmp(entry->kind, JOURNAL_BOOT))
		return false;
	boot = host_read(JOURNAL_BOOT_ID);
	return boot && strcmp(boot, entry->path);
}

static void read_journal(json_t *leftovers, FILE *journal)
{
	AUTO_FREE char *line = NULL;
	struct journal_entry entry;
	size_t size = 0;

	while (getline(&line, &size, journal) > 0) {
		json_t *leftover;

		if (!journal_parse(line, &entry))
			continue;
		if (is_of_earlier_boot(&entry))
			return;
		leftover = examine(&entry);
		if (leftover)
			json_array_append_new(leftovers, leftover);
	}
	if (!feof(journal))
		exit_if_out_of_memory();
}

/* Opens the next journal whose run is dead. @dir may be NULL. */
static FILE *next_dead_journal(DIR *dir)
{
	struct dirent *file;

	while (dir && (file = readdir(dir))) {
		FILE *journal;

		if (!text_ends_with(file->d_name, JOURNAL_SUFFIX))
			continue;
		journal = host_fopen(JOURNAL_DIR "/%s", file->d_name);
		if (!journal)
			continue;
		if (!journal_in_use(fileno(journal)))
			return journal;
		fclose(journal);
	}
	return NULL;
}

json_t *leftovers_list(void)
{
	DIR *dir = host_opendir(JOURNAL_DIR);
	json_t *leftovers = json_array();
	FILE *journal;

	while ((journal = next_dead_journal(dir))) {
		read_journal(leftovers, journal);
		fclose(journal);
	}
	if (dir)
		closedir(dir);

	if (damon_is_abandoned()) {
		struct journal_entry kdamond = { .kind = LEFTOVER_DAMON,
						 .path = DAMON_KDAMOND };

		json_array_append_new(
			leftovers,
			new_leftover(
				&kdamond,
				"keeps others from DAMON, and may still be running"));
	}
	return leftovers;
}

bool leftovers_have_journal(void)
{
	DIR *dir = host_opendir(JOURNAL_DIR);
	FILE *journal = next_dead_journal(dir);
	bool found = journal;

	if (journal)
		fclose(journal);
	if (dir)
		closedir(dir);
	return found;
}
