// SPDX-License-Identifier: GPL-2.0-only
/* A sample as text, for a terminal or a pipe. */
#include <stdlib.h>
#include <string.h>

#include "cli/results/figure.h"
#include "cli/util/table.h"
#include "cli/util/text.h"
#include "cli/util/util.h"
#include "cli/watch/stats.h"
#include "cli/watch/view.h"

#define NR_RATES 6
#define NR_COLUMNS (NR_RATES + 3)
#define NAMES_PER_NOTE 3

static const struct sort_key keys[] = {
	{ 'f', "faults", "faults", ">FAULTS" },
	{ 'r', "retries", "retries", ">RETRIES" },
	{ 'i', "invalidations", "invalidations", ">INVALS" },
	{ 'z', "zapped", "pages_zapped", ">ZAPPED" },
	{ 'a', "aged", "pages_aged", ">AGED" },
	{ 'w', "waits", "lock_waits", ">WAITS" },
	{ 'c', "cause", NULL, NULL },
	{ 'n', "name", NULL, NULL },
	{ 'p', "pid", NULL, NULL },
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

/* Lower comes first. */
static double rank(json_t *entry, const struct sort_key *key)
{
	json_t *rate;

	if (!key->figure)
		return json_number_value(json_object_get(entry, key->name));
	rate = rate_of(entry, key->figure);
	return json_is_number(rate) ? -json_number_value(rate) : 1;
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
	double difference = rank(a, key) - rank(b, key);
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

static bool is_inferred(json_t *entry, const char *figure)
{
	json_t *name;
	size_t i;

	json_array_foreach(json_object_get(entry, "inferred"), i, name)
		if (text_equal(json_string_value(name), figure))
			return true;
	return false;
}

static char *format_rate(json_t *entry, const char *figure)
{
	const char *mark = is_inferred(entry, figure) ? "~" : "";
	json_t *rate = rate_of(entry, figure);
	double value = json_number_value(rate);

	if (!json_is_number(rate))
		return xstrdup(MISSING);
	/* Do not round a rare event down to 0. */
	if (value > 0 && value < 1)
		return xasprintf("%s%.1g", mark, value);
	return xasprintf("%s%.0f", mark, value);
}

/* The name is last, so that it can hold blanks and be of any length. */
static void add_line(struct table *table, json_t *entry)
{
	json_int_t pid = json_integer_value(json_object_get(entry, "pid"));
	char *cells[NR_COLUMNS];
	size_t nr = 0;

	cells[nr++] = pid ? xasprintf("%lld", pid) : xstrdup(MISSING);
	for (size_t i = 0; i < NR_RATES; i++)
		cells[nr++] = format_rate(entry, keys[i].figure);
	cells[nr++] = xstrdup(json_get_text(entry, "cause"));
	cells[nr++] = xstrdup(json_get_text(entry, "name"));

	table_add(table, (const char **)cells);
	while (nr)
		free(cells[--nr]);
}

char *view_table(json_t *sample)
{
	const char *headings[NR_COLUMNS] = { ">PID", [NR_RATES + 1] = "CAUSE",
					     "NAME" };
	struct table *table;
	json_t *entry;
	size_t i;

	for (i = 0; i < NR_RATES; i++)
		headings[i + 1] = keys[i].heading;
	table = table_create(headings, NR_COLUMNS);
	json_array_foreach(json_object_get(sample, "vms"), i, entry)
		add_line(table, entry);
	return table_to_text(table);
}

static void explain_causes(json_t *entries, char **text)
{
	json_t *entry;
	size_t i;

	for (int cause = 0; cause < CAUSE_UNKNOWN; cause++) {
		const struct stat_info *info = &stat_info[STAT_OF_CAUSE(cause)];

		json_array_foreach(entries, i, entry) {
			if (text_equal(json_get_text(entry, "cause"),
				       info->name)) {
				append(text, "", "%s: %s\n", info->name,
				       info->meaning);
				break;
			}
		}
	}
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
	bool inferred = false;
	size_t i;

	if (!json_array_size(entries))
		append(&text, "", "no VM was found\n");
	json_array_foreach(json_object_get(sample, "notes"), i, item)
		append(&text, "", "%s\n", json_string_value(item));
	gather_vm_notes(entries, &text);
	explain_causes(entries, &text);

	json_array_foreach(entries, i, item)
		inferred |= is_inferred(item, "invalidations");
	if (inferred)
		append(&text, "",
		       "~ is inferred from tracepoints and a guess at guest RAM; ZAPPED is a ceiling\nretries are not shown: only the patched kernel counts them\n");
	return text;
}
