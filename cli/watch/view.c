// SPDX-License-Identifier: GPL-2.0-only
/* A sample as text, for a terminal or a pipe. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli/results/figure.h"
#include "cli/util/table.h"
#include "cli/util/text.h"
#include "cli/util/util.h"
#include "cli/watch/entry.h"
#include "cli/watch/view.h"

#define MAX_COLUMNS 12
#define NAMES_PER_NOTE 3

static const struct sort_key keys[] = {
	{ 's', "stall", NULL, NULL, false },
	{ 'o', "worst", NULL, NULL, false },
	{ 'f', "faults", "faults", ">FAULTS", false },
	{ 'r', "retries", "retries", ">RETRIES", true },
	{ 'i', "invalidations", "invalidations", ">INVALS", false },
	{ 'z', "zapped", "pages_zapped", ">ZAPPED", false },
	{ 'a', "aged", "pages_aged", ">AGED", true },
	{ 'w', "waits", "lock_waits", ">WAITS", true },
	{ 'c', "cause", NULL, NULL, false },
	{ 'n', "name", NULL, NULL, false },
	{ 'p', "pid", NULL, NULL, false },
};

const struct sort_key *sort_key_by_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (!strcasecmp(name, keys[i].name))
			return &keys[i];
	return NULL;
}

const struct sort_key *sort_key_by_letter(int letter)
{
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (letter == keys[i].letter)
			return &keys[i];
	return NULL;
}

static json_t *rate_of(json_t *entry, const char *figure)
{
	return json_object_get(json_object_get(entry, "per_second"), figure);
}

static bool is_waiting_for_cpu(json_t *entry)
{
	return text_equal(json_get_text(entry, "cause"),
			  cause_info[CAUSE_CPU_WAIT].name);
}

/* Without the probes, waiting for a CPU is all that is known of the time lost. */
static json_t *stall_of(json_t *entry)
{
	if (entry_is_timed(entry))
		return json_object_get(entry, "stall_percent");
	return json_object_get(json_object_get(entry, "causes_percent"),
			       cause_info[CAUSE_CPU_WAIT].name);
}

/* Lower comes first. */
static double rank(json_t *entry, const struct sort_key *key)
{
	json_t *value;

	if (key->figure)
		value = rate_of(entry, key->figure);
	else if (text_equal(key->name, "stall"))
		value = stall_of(entry);
	else if (text_equal(key->name, "worst"))
		value = json_object_get(entry, "worst_stall_seconds");
	else
		return json_number_value(json_object_get(entry, key->name));
	return json_is_number(value) ? -json_number_value(value) : 1;
}

/* Where VMs are not timed, their faults are the next best guide. */
static double compare_ranks(json_t *a, json_t *b, const struct sort_key *key)
{
	double difference = rank(a, key) - rank(b, key);

	if (!text_equal(key->name, "stall") || entry_is_timed(a) ||
	    entry_is_timed(b))
		return difference;
	if (is_waiting_for_cpu(a) || is_waiting_for_cpu(b))
		return difference;
	key = sort_key_by_name("faults");
	return rank(a, key) - rank(b, key);
}

static int compare_text(json_t *a, json_t *b, const char *key)
{
	return strverscmp(json_get_text(a, key) ?: "",
			  json_get_text(b, key) ?: "");
}

static int compare_entries(const void *left, const void *right, void *data)
{
	json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
	const struct sort_key *key = data;
	double difference = compare_ranks(a, b, key);
	int order;

	if (difference)
		return difference < 0 ? -1 : 1;
	order = compare_text(a, b, key->name);
	if (order)
		return order;
	order = compare_text(a, b, "name");
	if (order)
		return order;
	return compare_text(a, b, "id");
}

void view_sort(json_t *sample, const struct sort_key *key)
{
	json_t *entries = json_object_get(sample, "vms");
	size_t nr = json_array_size(entries);
	AUTO_FREE void **order = xcalloc(nr, sizeof(*order));

	for (size_t i = 0; i < nr; i++)
		order[i] = json_incref(json_array_get(entries, i));
	qsort_r(order, nr, sizeof(*order), compare_entries, (void *)key);
	for (size_t i = 0; i < nr; i++)
		json_array_set_new(entries, i, order[i]);
}

bool view_is_inferred(json_t *entry, const char *figure)
{
	json_t *name;
	size_t i;

	json_array_foreach(json_object_get(entry, "inferred"), i, name)
		if (text_equal(json_string_value(name), figure))
			return true;
	return false;
}

char *view_rate(json_t *rate, bool inferred)
{
	const char *mark = inferred ? "~" : "";
	double value = json_number_value(rate);

	if (!json_is_number(rate))
		return xstrdup(MISSING);
	/* Do not round a rare event down to 0. */
	if (value > 0 && value < 1)
		return xasprintf("%s%.1g", mark, value);
	return xasprintf("%s%.0f", mark, value);
}

char *view_percent(json_t *percent)
{
	if (!json_is_number(percent))
		return xstrdup(MISSING);
	return xasprintf("%.1f", json_number_value(percent));
}

char *view_stall_percent(json_t *entry)
{
	json_t *percent = stall_of(entry);

	if (entry_is_timed(entry) || !percent)
		return view_percent(percent);
	return xasprintf(">%.1f", fmin(json_number_value(percent), 100));
}

char *view_seconds(json_t *seconds)
{
	double value = json_number_value(seconds);

	if (!json_is_number(seconds))
		return xstrdup(MISSING);
	if (!value)
		return xstrdup("0");
	if (value < 0.001)
		return xasprintf("%.0fus", value * 1e6);
	if (value < 1)
		return xasprintf("%.*fms", value < 0.01, value * 1e3);
	return xasprintf("%.*fs", value < 100, value);
}

char *view_time(double seconds)
{
	time_t whole = seconds;
	char text[64] = "";
	struct tm local;

	if (localtime_r(&whole, &local))
		strftime(text, sizeof(text), "%FT%T", &local);
	return xstrdup(text);
}

static bool has_column(const struct layout *layout, const struct sort_key *key)
{
	return key->heading &&
	       (!key->minor || !layout->narrow || key == layout->key);
}

/* The name is last, so that it can hold blanks and be of any length. */
static void add_line(struct table *table, json_t *sample, json_t *entry,
		     const struct layout *layout)
{
	json_int_t pid = json_integer_value(json_object_get(entry, "pid"));
	bool paused = json_is_true(json_object_get(entry, "paused"));
	char *cells[MAX_COLUMNS];
	size_t nr = 0;

	if (layout->with_time)
		cells[nr++] = view_time(
			json_number_value(json_object_get(sample, "time")));
	cells[nr++] = pid ? xasprintf("%lld", pid) : xstrdup(MISSING);
	cells[nr++] = view_stall_percent(entry);
	cells[nr++] =
		view_seconds(json_object_get(entry, "worst_stall_seconds"));
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (has_column(layout, &keys[i]))
			cells[nr++] = view_rate(
				rate_of(entry, keys[i].figure),
				view_is_inferred(entry, keys[i].figure));
	cells[nr++] =
		xstrdup(paused ? "paused" : json_get_text(entry, "cause"));
	cells[nr++] = xstrdup(json_get_text(entry, "name"));

	table_add(table, (const char **)cells);
	while (nr)
		free(cells[--nr]);
}

char *view_table(json_t *sample, const struct layout *layout)
{
	const char *headings[MAX_COLUMNS];
	struct table *table;
	size_t nr = 0, i;
	json_t *entry;

	if (layout->with_time)
		headings[nr++] = "TIME";
	headings[nr++] = ">PID";
	headings[nr++] = ">STALL%";
	headings[nr++] = ">WORST";
	for (i = 0; i < ARRAY_SIZE(keys); i++)
		if (has_column(layout, &keys[i]))
			headings[nr++] = keys[i].heading;
	headings[nr++] = "CAUSE";
	headings[nr++] = "NAME";

	table = table_create(headings, nr);
	json_array_foreach(json_object_get(sample, "vms"), i, entry)
		add_line(table, sample, entry, layout);
	return table_to_text(table);
}

char *view_meanings(json_t *entries)
{
	char *text = xstrdup("");
	json_t *entry;
	size_t i;

	for (int cause = 0; cause < NR_CAUSES; cause++) {
		const struct cause_info *info = &cause_info[cause];

		json_array_foreach(entries, i, entry) {
			if (text_equal(json_get_text(entry, "cause"),
				       info->name)) {
				append(&text, "", "%s: %s\n", info->name,
				       info->meaning);
				break;
			}
		}
	}
	return text;
}

/* What is true of many VMs is said once. */
static void gather_vm_notes(json_t *entries, char **text)
{
	json_auto_t *by_note = json_object();
	json_t *entry, *note, *names;
	const char *words;
	size_t i, j;

	json_array_foreach(entries, i, entry)
		json_array_foreach(json_object_get(entry, "notes"), j, note)
			json_array_append(json_ensure(by_note,
						      json_string_value(note),
						      json_array),
					  json_object_get(entry, "name"));

	json_object_foreach(by_note, words, names) {
		size_t nr = json_array_size(names);

		for (i = 0; i < nr && i < NAMES_PER_NOTE; i++)
			append(text, i ? ", " : "", "%s",
			       json_string_value(json_array_get(names, i)));
		if (i < nr)
			append(text, "", " and %zu more", nr - i);
		append(text, "", ": %s\n", words);
	}
}

char *view_notes(json_t *sample)
{
	json_t *entries = json_object_get(sample, "vms"), *item;
	char *text = xstrdup("");
	AUTO_FREE char *meanings = view_meanings(entries);
	size_t i;

	if (!json_array_size(entries))
		append(&text, "", "no VM was found\n");
	json_array_foreach(json_object_get(sample, "notes"), i, item)
		append(&text, "", "%s\n", json_string_value(item));
	gather_vm_notes(entries, &text);
	append(&text, "", "%s", meanings);
	return text;
}
