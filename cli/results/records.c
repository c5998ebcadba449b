// SPDX-License-Identifier: GPL-2.0-only
/* The runner's output: lines of "kind key=value ...", values %XX-escaped. */
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/results/merge.h"
#include "cli/results/records.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

#define bad_record(records, format, ...)                                     \
	report(-EINVAL, "%s:%lu: " format, (records)->name, (records)->line, \
	       ##__VA_ARGS__)

/* Decodes each %XX in place. Fails on a bad one, or on %00. */
static bool unescape(char *value)
{
	char *out = value, digits[3] = "";

	for (const char *in = value; *in; out++) {
		if (*in != '%') {
			*out = *in++;
			continue;
		}
		if (!isxdigit((unsigned char)in[1]) ||
		    !isxdigit((unsigned char)in[2]))
			return false;
		memcpy(digits, in + 1, 2);
		*out = strtol(digits, NULL, 16);
		if (!*out)
			return false;
		in += 3;
	}
	*out = '\0';
	return true;
}

static int split_fields(struct records *records, char *rest, json_t *fields)
{
	char *field;

	while ((field = strsep(&rest, " \t"))) {
		char *value = strchr(field, '=');
		AUTO_FREE char *key = NULL;

		if (!*field)
			continue;
		if (!value || value == field)
			return bad_record(records, "'%.40s' is not key=value",
					  field);
		*value++ = '\0';
		key = text_escape(field);
		if (!unescape(value))
			return bad_record(records, "bad %%XX escape in %s",
					  key);
		if (json_object_get(fields, key))
			return bad_record(records, "%s is given twice", key);
		json_object_set_new(fields, key, json_text(value));
	}
	return 0;
}

static int parse_number(struct records *records, const char *key,
			const char *text, double *number)
{
	char *end;

	*number = strtod(text, &end);
	if (end == text || *end || !isfinite(*number))
		return bad_record(records, "%s: '%.40s' is not a number", key,
				  text);
	return 0;
}

/* Reports that @text is not a number and returns NULL. */
static json_t *parse_json_number(struct records *records, const char *key,
				 json_t *text)
{
	double number;

	if (parse_number(records, key, json_string_value(text), &number))
		return NULL;
	return json_number(number);
}

static int set_number(struct records *records, json_t *object, const char *key,
		      json_t *text)
{
	json_t *number = parse_json_number(records, key, text);

	if (!number)
		return -EINVAL;
	json_object_set_new(object, key, number);
	return 0;
}

static int add_host_field(struct records *records, json_t *host,
			  const char *key, json_t *value)
{
	const char *switch_name = text_after(key, "switch.");
	const char *text = json_string_value(value);

	if (!strcmp(key, "cpus") || !strcmp(key, "page_size"))
		return set_number(records, host, key, value);
	if (!switch_name && strcmp(key, "emulated")) {
		/* A result keeps that name for the map of the switches. */
		if (strcmp(key, "switches"))
			json_object_set(host, key, value);
		return 0;
	}

	if (strcmp(text, "0") && strcmp(text, "1"))
		return bad_record(records, "%s: '%.40s' is not 0 or 1", key,
				  text);
	if (switch_name)
		json_object_set_new(json_ensure(host, "switches", json_object),
				    switch_name, json_boolean(*text == '1'));
	else
		json_object_set_new(host, key, json_boolean(*text == '1'));
	return 0;
}

static int check_same_host(struct records *records, json_t *fields)
{
	json_auto_t *either = json_copy(fields);
	const char *key;
	json_t *value;

	if (!records->first_host)
		records->first_host = json_incref(fields);

	json_object_update(either, records->first_host);
	json_object_foreach(either, key, value) {
		const char *first = json_get_text(records->first_host, key);
		const char *here = json_get_text(fields, key);

		if (!text_equal(here, first))
			return bad_record(
				records,
				"cannot merge runs of different hosts: %s is %s here, but %s in the first run",
				key, here ?: "not stated",
				first ?: "not stated");
	}
	return 0;
}

static void close_run(struct records *records, const char *status)
{
	json_object_set_new(records->run, "status", json_string(status));
	records->run = NULL;
	records->test_case = NULL;
}

/* The file's name is part of the reason, since the merged run has lost it. */
static void add_incomplete_check(struct records *records, const char *what)
{
	AUTO_FREE char *reason = xasprintf("%s: %s", records->name, what);

	json_array_append_new(records->loose_checks,
			      json_pack("{ss ss so}", "name", "complete",
					"result", "fail", "reason",
					json_text(reason)));
}

static void fail_open_run(struct records *records)
{
	add_incomplete_check(records, "a run was cut short");
	close_run(records, "failed");
}

static int add_host(struct records *records, json_t *fields)
{
	json_t *host, *value;
	const char *key;

	if (records->run && !records->merge)
		return bad_record(
			records,
			"the run before this one is truncated: it has no end record");
	if (records->run)
		fail_open_run(records);
	if (records->merge && check_same_host(records, fields))
		return -EINVAL;

	host = json_object();
	records->run = json_pack("{so s[]}", "host", host, "cases");
	json_array_append_new(json_object_get(records->result, "runs"),
			      records->run);
	json_object_clear(records->sources);
	json_object_foreach(fields, key, value)
		if (add_host_field(records, host, key, value))
			return -EINVAL;
	return 0;
}

static int add_case(struct records *records, json_t *fields)
{
	records->test_case = json_pack("{sO sO so s{}}", "scenario",
				       json_object_get(fields, "scenario"),
				       "parameters", fields, "sources",
				       json_copy(records->sources), "phases");
	json_object_del(fields, "scenario");
	json_array_append_new(json_object_get(records->run, "cases"),
			      records->test_case);
	return 0;
}

static int add_source(struct records *records, json_t *fields)
{
	json_t *sources = records->sources;

	if (records->test_case)
		sources = json_object_get(records->test_case, "sources");
	json_object_set(sources, json_get_text(fields, "metric"),
			json_object_get(fields, "how"));
	return 0;
}

/* Takes the phase's name out of @fields, and returns its member @key. */
static json_t *take_phase(struct records *records, json_t *fields,
			  const char *key)
{
	json_t *phases = json_object_get(records->test_case, "phases");
	json_t *phase = json_ensure(phases, json_get_text(fields, "phase"),
				    json_object);

	json_object_del(fields, "phase");
	json_ensure(phase, "metrics", json_object);
	return json_ensure(phase, key, json_object);
}

static int add_sample(struct records *records, json_t *fields)
{
	json_t *metrics = take_phase(records, fields, "metrics"), *value;
	const char *key;

	json_object_del(fields, "repeat");
	json_object_foreach(fields, key, value) {
		json_t *number = parse_json_number(records, key, value);

		if (!number)
			return -EINVAL;
		json_array_append_new(json_ensure(metrics, key, json_array),
				      number);
	}
	return 0;
}

static int add_latency(struct records *records, json_t *fields)
{
	json_t *curve = take_phase(records, fields, "latency_ns"), *value;
	double percentile;
	const char *key;

	json_object_foreach(fields, key, value) {
		if (parse_number(records, "percentile", key, &percentile))
			return -EINVAL;
		if (percentile < 0 || percentile > 100)
			return bad_record(records, "%s is not a percentile",
					  key);
		if (set_number(records, curve, key, value))
			return -EINVAL;
	}
	return 0;
}

/* Each field is the upper end of a bucket, in nanoseconds, and its count. */
static int add_histogram(struct records *records, json_t *fields)
{
	json_t *histogram = take_phase(records, fields, "histogram"), *value;
	const char *key;

	json_object_foreach(fields, key, value) {
		double ns, count;

		if (parse_number(records, "bucket", key, &ns) ||
		    parse_number(records, key, json_string_value(value),
				 &count))
			return -EINVAL;
		if (ns < 0 || count < 0 || count > (double)UINT64_MAX ||
		    count != floor(count))
			return bad_record(records,
					  "%s=%.40s is not a time and a count",
					  key, json_string_value(value));
		count += json_number_value(json_object_get(histogram, key));
		json_object_set_new(histogram, key, json_number(count));
	}
	return 0;
}

static int add_check(struct records *records, json_t *fields)
{
	const char *verdict = json_get_text(fields, "result");
	json_t *owner = records->test_case ?: records->run;

	if (strcmp(verdict, "pass") && strcmp(verdict, "fail") &&
	    strcmp(verdict, "skip"))
		return bad_record(records,
				  "result '%.40s' is not pass, fail or skip",
				  verdict);
	if (owner)
		json_array_append(json_ensure(owner, "checks", json_array),
				  fields);
	else
		json_array_append(records->loose_checks, fields);
	return 0;
}

static int add_progress(struct records *records, json_t *fields)
{
	const char *done = json_get_text(fields, "done");
	const char *total = json_get_text(fields, "total");
	int err;

	err = parse_number(records, "done", done, &records->done);
	if (err)
		return err;
	return parse_number(records, "total", total, &records->total);
}

static int add_end(struct records *records, json_t *fields)
{
	close_run(records, json_get_text(fields, "status"));
	return 0;
}

static const struct record_kind {
	const char *name;
	int (*add)(struct records *records, json_t *fields);
	enum {
		ANYWHERE,
		IN_RUN,
		IN_CASE
	} place;
	const char *required[2];
} kinds[] = {
	{ "host", add_host, ANYWHERE, { "arch", "kernel" } },
	{ "case", add_case, IN_RUN, { "scenario" } },
	{ "source", add_source, IN_RUN, { "metric", "how" } },
	{ "sample", add_sample, IN_CASE, { "phase" } },
	{ "latency", add_latency, IN_CASE, { "phase" } },
	{ "histogram", add_histogram, IN_CASE, { "phase" } },
	{ "check", add_check, IN_RUN, { "name", "result" } },
	{ "progress", add_progress, IN_RUN, { "done", "total" } },
	{ "end", add_end, IN_RUN, { "status" } },
};

static int add_record(struct records *records, const struct record_kind *kind,
		      json_t *fields)
{
	/* A script that gathers runs may add a verdict of its own. */
	bool may_be_loose = records->merge && kind->add == add_check;

	/* Only a merge needs histograms. A result has the curves instead. */
	if (kind->add == add_histogram && !records->merge)
		return 0;

	if (kind->place != ANYWHERE && !records->run && !may_be_loose)
		return bad_record(records,
				  "%s record without a host record before it",
				  kind->name);
	if (kind->place == IN_CASE && !records->test_case)
		return bad_record(records,
				  "%s record without a case record before it",
				  kind->name);

	for (size_t i = 0; i < ARRAY_SIZE(kind->required); i++) {
		const char *key = kind->required[i];

		if (key && !json_object_get(fields, key))
			return bad_record(records,
					  "%s record without %s=", kind->name,
					  key);
	}
	return kind->add(records, fields);
}

int records_add(struct records *records, char *line)
{
	json_auto_t *fields = json_object();
	const char *name;

	records->line++;
	if (strchr(line, '\r'))
		return bad_record(
			records,
			"a carriage return inside the line; lines must end in LF or CRLF");
	line += strspn(line, " \t");
	name = strsep(&line, " \t");
	if (name[strspn(name, "abcdefghijklmnopqrstuvwxyz_")])
		return bad_record(records, "'%.40s' does not start a record",
				  name);
	if (split_fields(records, line, fields))
		return -EINVAL;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(name, kinds[i].name))
			return add_record(records, &kinds[i], fields);

	/* A blank line, or a kind that a later runner added. */
	return 0;
}

void records_init(struct records *records, const char *name)
{
	*records = (struct records){
		.name = name,
		.result = result_create(),
		.sources = json_object(),
		.loose_checks = json_array(),
	};
}

void records_destroy(struct records *records)
{
	json_decref(records->result);
	json_decref(records->sources);
	json_decref(records->first_host);
	json_decref(records->loose_checks);
}

static size_t count_runs(const struct records *records)
{
	return json_array_size(json_object_get(records->result, "runs"));
}

/* @nr_before is the number of runs that came from earlier files. */
static int check_complete(const struct records *records, size_t nr_before)
{
	if (records->run)
		return report(-EINVAL, "%s: truncated: no end record",
			      records->name);
	if (count_runs(records) == nr_before)
		return report(-EINVAL, "%s: holds no run", records->name);
	return 0;
}

int records_add_file(struct records *records, char *text, const char *name)
{
	size_t nr_runs = count_runs(records);
	size_t nr_loose = json_array_size(records->loose_checks);
	char *line;

	records->name = name;
	records->line = 0;
	while ((line = text_next_line(&text))) {
		bool lacks_newline = !text;

		/* Where a run was cut short, 12 may be what is left of 12345. */
		if (records->merge && records->run && lacks_newline &&
		    !strstr(line, "status="))
			break;
		if (records_add(records, line))
			return -EINVAL;
	}
	if (!records->merge)
		return check_complete(records, nr_runs);

	if (records->run)
		fail_open_run(records);
	if (count_runs(records) == nr_runs &&
	    json_array_size(records->loose_checks) == nr_loose)
		add_incomplete_check(records, "holds no run");
	return 0;
}

json_t *records_finish(struct records *records)
{
	if (check_complete(records, 0))
		return NULL;
	if (records->merge)
		merge_runs(records->result, records->loose_checks);
	return json_incref(records->result);
}
