// SPDX-License-Identifier: GPL-2.0-only
/* The runner's output: lines of "kind key=value ...", values %XX-escaped. */
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/results/records.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

#define bad_record(records, format, ...)                                     \
	report(-EINVAL, "%s:%lu: " format, (records)->name, (records)->line, \
	       ##__VA_ARGS__)

static bool unescape(char *value)
{
	char *out = value;

	for (const char *in = value; *in; out++) {
		if (*in != '%') {
			*out = *in++;
			continue;
		}
		if (!isxdigit((unsigned char)in[1]) ||
		    !isxdigit((unsigned char)in[2]))
			return false;
		*out = strtol((char[]){ in[1], in[2], '\0' }, NULL, 16);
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

/* Whole numbers are stored without a fraction, as people expect of counts. */
static json_t *parse_json_number(struct records *records, const char *key,
				 json_t *text)
{
	double number;

	if (parse_number(records, key, json_string_value(text), &number))
		return NULL;
	if (fabs(number) < 0x1p53 && number == floor(number))
		return json_integer(number);
	return json_real(number);
}

static int add_host_field(struct records *records, json_t *host,
			  const char *key, json_t *value)
{
	const char *switch_name = text_after(key, "switch.");
	const char *text = json_string_value(value);

	if (switch_name || !strcmp(key, "emulated")) {
		if (strcmp(text, "0") && strcmp(text, "1"))
			return bad_record(records, "%s: '%.40s' is not 0 or 1",
					  key, text);
		if (switch_name)
			host = json_ensure(host, "switches", json_object);
		json_object_set_new(host, switch_name ?: key,
				    json_boolean(*text == '1'));
	} else if (!strcmp(key, "cpus") || !strcmp(key, "page_size")) {
		if (json_object_set_new(host, key,
					parse_json_number(records, key, value)))
			return -EINVAL;
	} else if (strcmp(key, "switches")) {
		json_object_set(host, key, value);
	}
	return 0;
}

static int add_host(struct records *records, json_t *fields)
{
	const char *key;
	json_t *value;

	if (records->run)
		return bad_record(
			records,
			"the run before this one is truncated: it has no end record");

	records->run = json_pack("{s{} s[]}", "host", "cases");
	json_array_append_new(json_object_get(records->result, "runs"),
			      records->run);
	json_object_clear(records->sources);
	json_object_foreach(fields, key, value)
		if (add_host_field(records,
				   json_object_get(records->run, "host"), key,
				   value))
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
	json_t *sources = json_object_get(records->test_case, "sources");

	json_object_set(sources ?: records->sources,
			json_get_text(fields, "metric"),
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
	json_object_foreach(fields, key, value)
		if (json_array_append_new(json_ensure(metrics, key, json_array),
					  parse_json_number(records, key,
							    value)))
			return -EINVAL;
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
		if (json_object_set_new(curve, key,
					parse_json_number(records, key, value)))
			return -EINVAL;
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
	json_array_append(json_ensure(owner, "checks", json_array), fields);
	return 0;
}

static int add_progress(struct records *records, json_t *fields)
{
	return parse_number(records, "done", json_get_text(fields, "done"), &records->done) ?:
		       parse_number(records, "total",
				    json_get_text(fields, "total"),
				    &records->total);
}

static int add_end(struct records *records, json_t *fields)
{
	json_object_set(records->run, "status",
			json_object_get(fields, "status"));
	records->run = NULL;
	records->test_case = NULL;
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
	{ "check", add_check, IN_RUN, { "name", "result" } },
	{ "progress", add_progress, IN_RUN, { "done", "total" } },
	{ "end", add_end, IN_RUN, { "status" } },
};

static int add_record(struct records *records, const struct record_kind *kind,
		      json_t *fields)
{
	if (kind->place != ANYWHERE && !records->run)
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
	};
}

void records_destroy(struct records *records)
{
	json_decref(records->result);
	json_decref(records->sources);
}

json_t *records_finish(struct records *records)
{
	if (records->run)
		report(0, "%s: truncated: no end record", records->name);
	else if (!json_array_size(json_object_get(records->result, "runs")))
		report(0, "%s: holds no run", records->name);
	else
		return json_incref(records->result);
	return NULL;
}

json_t *records_parse(char *text, const char *name)
{
	struct records records;
	json_t *result;
	char *line;
	int err = 0;

	records_init(&records, name);
	while (!err && (line = text_next_line(&text)))
		err = records_add(&records, line);
	result = err ? NULL : records_finish(&records);
	records_destroy(&records);
	return result;
}
