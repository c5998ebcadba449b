// SPDX-License-Identifier: GPL-2.0-only
/* Result files. Once one is loaded, its shape can be relied on. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/results/result.h"
#include "cli/results/words.h"
#include "cli/util/file.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

enum kind {
	TEXT,
	BOOLEAN,
	NUMBER,
	RECORD,
	LIST,
	MAP
};

/* Members that a RECORD does not name are ignored: later tools may add some. */
struct shape {
	const char *key;
	enum kind kind;
	bool optional;
	/* A RECORD's members, ended by an empty one, or the elements of a LIST or MAP. */
	const struct shape *inner;
};

#define OF(...) .inner = ((const struct shape[]){ __VA_ARGS__, {} })

/* clang-format off */
static const struct shape host_shape[] = {
	{ .key = "arch", TEXT },
	{ .key = "kernel", TEXT },
	{ .key = "cpus", NUMBER, .optional = true },
	{ .key = "page_size", NUMBER, .optional = true },
	{ .key = "emulated", BOOLEAN, .optional = true },
	{ .key = "switches", MAP, .optional = true, OF({ .kind = BOOLEAN }) },
	{}
};

static const struct shape check_shape[] = {
	{ .key = "name", TEXT },
	{ .key = "result", TEXT },
	{ .key = "reason", TEXT, .optional = true },
	{}
};

static const struct shape phase_shape[] = {
	{ .key = "metrics", MAP, OF({ .kind = LIST, OF({ .kind = NUMBER }) }) },
	{ .key = "latency_ns", MAP, .optional = true, OF({ .kind = NUMBER }) },
	{}
};

static const struct shape case_shape[] = {
	{ .key = "scenario", TEXT },
	{ .key = "parameters", MAP, OF({ .kind = TEXT }) },
	{ .key = "sources", MAP, .optional = true, OF({ .kind = TEXT }) },
	{ .key = "phases", MAP, OF({ .kind = RECORD, .inner = phase_shape }) },
	{ .key = "checks", LIST, .optional = true,
	  OF({ .kind = RECORD, .inner = check_shape }) },
	{}
};

static const struct shape run_shape[] = {
	{ .key = "host", RECORD, .inner = host_shape },
	{ .key = "cases", LIST, OF({ .kind = RECORD, .inner = case_shape }) },
	{ .key = "checks", LIST, .optional = true,
	  OF({ .kind = RECORD, .inner = check_shape }) },
	{ .key = "status", TEXT },
	{}
};

static const struct shape runs_shape = {
	.key = "runs", LIST, OF({ .kind = RECORD, .inner = run_shape })
};
/* clang-format on */

static const char *const kind_names[] = {
	[TEXT] = "a string",   [BOOLEAN] = "true or false",
	[NUMBER] = "a number", [RECORD] = "an object",
	[LIST] = "an array",   [MAP] = "an object",
};

static bool has_kind(json_t *value, enum kind kind)
{
	switch (kind) {
	case TEXT:
		return json_is_string(value);
	case BOOLEAN:
		return json_is_boolean(value);
	case NUMBER:
		return json_is_number(value);
	case LIST:
		return json_is_array(value);
	default:
		return json_is_object(value);
	}
}

static char *misfit(json_t *value, const struct shape *shape);

static char *member_misfit(const char *key, json_t *value,
			   const struct shape *shape)
{
	AUTO_FREE char *fault = misfit(value, shape);

	if (!fault)
		return NULL;
	return xasprintf(".%s%s", key, fault);
}

/* Returns the path to the first fault and what it is, or NULL. */
static char *misfit(json_t *value, const struct shape *shape)
{
	const struct shape *inner = shape->inner;
	char *fault = NULL;
	const char *key;
	json_t *element;
	size_t i;

	if (!value && shape->optional)
		return NULL;
	if (!value)
		return xstrdup(" is missing");
	if (!has_kind(value, shape->kind))
		return xasprintf(" is not %s", kind_names[shape->kind]);

	if (shape->kind == RECORD) {
		for (; inner->key && !fault; inner++) {
			element = json_object_get(value, inner->key);
			fault = member_misfit(inner->key, element, inner);
		}
		return fault;
	}
	json_object_foreach(value, key, element) {
		fault = member_misfit(key, element, inner);
		if (fault)
			return fault;
	}
	json_array_foreach(value, i, element) {
		AUTO_FREE char *tail = misfit(element, inner);

		if (tail)
			return xasprintf("[%zu]%s", i, tail);
	}
	return NULL;
}

static bool nests_too_deep(const char *text)
{
	bool in_string = false;
	int depth = 0;

	for (; *text && depth <= RESULT_MAX_DEPTH; text++) {
		if (in_string && text[0] == '\\' && text[1])
			text++;
		else if (*text == '"')
			in_string = !in_string;
		else if (!in_string && (*text == '[' || *text == '{'))
			depth++;
		else if (!in_string && (*text == ']' || *text == '}'))
			depth--;
	}
	return depth > RESULT_MAX_DEPTH;
}

static bool is_truncated(const json_error_t *error, const char *text)
{
	if (json_error_code(error) == json_error_premature_end_of_input)
		return true;
	/* A cut inside a word or a number makes a bad token at the very end. */
	return text[0] == '{' && !text[error->position] &&
	       text[error->position - 1] != '}';
}

static void report_syntax(const json_error_t *error, const char *text,
			  const char *name)
{
	if (!text[strspn(text, " \t\r\n")]) {
		report(0, "%s: the file is empty", name);
	} else if (text_after(text, "host ")) {
		report(0, "%s: holds records, not a result", name);
		hint("convert it: unstall bench --records %s --json FILE",
		     name);
	} else if (is_truncated(error, text)) {
		report(0, "%s: truncated at line %d", name, error->line);
	} else {
		report(0, "%s:%d: not valid JSON: %s", name, error->line,
		       error->text);
	}
}

static int validate(json_t *result, const char *name)
{
	json_t *version = json_object_get(result, "version");
	json_t *runs = json_object_get(result, "runs");
	AUTO_FREE char *fault = misfit(runs, &runs_shape);

	if (!text_equal(json_get_text(result, "format"), RESULT_FORMAT) ||
	    !json_is_number(version))
		return report(-EINVAL, "%s: not an unstall result file", name);
	if (json_number_value(version) != RESULT_VERSION)
		return report(
			-EINVAL,
			"%s: has format version %g; this unstall reads version %d",
			name, json_number_value(version), RESULT_VERSION);
	if (fault)
		return report(-EINVAL, "%s: runs%s", name, fault);
	if (!json_array_size(runs))
		return report(-EINVAL, "%s: holds no run", name);
	return 0;
}

json_t *result_create(void)
{
	return json_pack("{ss si ss s[]}", "format", RESULT_FORMAT, "version",
			 RESULT_VERSION, "tool", "unstall " VERSION, "runs");
}

json_t *result_parse(const char *text, const char *name)
{
	json_error_t error;
	json_t *result;

	if (nests_too_deep(text)) {
		report(0, "%s: nested deeper than the limit of %d levels", name,
		       RESULT_MAX_DEPTH);
		return NULL;
	}

	result = json_loads(
		text, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &error);
	if (!result) {
		report_syntax(&error, text, name);
	} else if (validate(result, name)) {
		json_decref(result);
		result = NULL;
	}
	return result;
}

json_t *result_load(const char *path)
{
	AUTO_FREE char *text = NULL;

	if (file_read_text(path, RESULT_MAX_BYTES, &text))
		return NULL;
	return result_parse(text, path);
}

char *result_case_identity(json_t *test_case)
{
	AUTO_FREE char *parameters = allocated(json_dumps(
		json_object_get(test_case, "parameters"), JSON_SORT_KEYS));

	return xasprintf("%s %s", parameters,
			 json_get_text(test_case, "scenario"));
}

bool result_is_emulated(json_t *host)
{
	return json_is_true(json_object_get(host, "emulated"));
}

bool result_is_inferred(json_t *test_case, const char *metric)
{
	json_t *sources = json_object_get(test_case, "sources");

	return text_equal(json_get_text(sources, metric), "inferred");
}

char *result_name_checks(json_t *checks, const char *verdict, size_t *nr)
{
	json_auto_t *seen = json_object();
	char *names = NULL;
	json_t *check;
	size_t i;

	*nr = 0;
	json_array_foreach(checks, i, check) {
		const char *name = json_get_text(check, "name");

		if (!text_equal(json_get_text(check, "result"), verdict))
			continue;
		(*nr)++;
		if (!json_object_get(seen, name))
			append(&names, ", ", "%s", name);
		json_object_set_new(seen, name, json_null());
	}
	return names;
}

static bool check_failed(json_t *check)
{
	const char *verdict = json_get_text(check, "result");

	return strcmp(verdict, "pass") && strcmp(verdict, "skip");
}

static bool any_check_failed(json_t *owner)
{
	json_t *check;
	size_t i;

	json_array_foreach(json_object_get(owner, "checks"), i, check)
		if (check_failed(check))
			return true;
	return false;
}

static json_t *wrong_bytes_of(json_t *phase)
{
	return json_object_get(json_object_get(phase, "metrics"),
			       "wrong_bytes");
}

static size_t count_damaged_repeats(json_t *phase)
{
	size_t i, nr = 0;
	json_t *sample;

	json_array_foreach(wrong_bytes_of(phase), i, sample)
		if (json_number_value(sample))
			nr++;
	return nr;
}

/* Wrong bytes in one repeat are enough, whatever the median and the checks say. */
static bool case_failed(json_t *test_case)
{
	const char *name;
	json_t *phase;

	json_object_foreach(json_object_get(test_case, "phases"), name, phase)
		if (count_damaged_repeats(phase))
			return true;
	return any_check_failed(test_case);
}

static bool shows_why_it_failed(json_t *run)
{
	json_t *test_case;
	size_t i;

	json_array_foreach(json_object_get(run, "cases"), i, test_case)
		if (case_failed(test_case))
			return true;
	return any_check_failed(run);
}

bool result_run_failed(json_t *run)
{
	return strcmp(json_get_text(run, "status"), "ok") ||
	       shows_why_it_failed(run);
}

static void report_checks(json_t *owner, const char *prefix, const char *title)
{
	json_t *check;
	size_t i;

	json_array_foreach(json_object_get(owner, "checks"), i, check) {
		const char *reason = json_get_text(check, "reason");

		if (text_equal(json_get_text(check, "result"), "pass"))
			continue;
		if (!reason || !*reason)
			reason = "no reason given";
		report(0, "%s%s: check %s %s: %s", prefix, title,
		       json_get_text(check, "name"),
		       check_failed(check) ? "failed" : "was skipped", reason);
	}
}

static void report_case(json_t *test_case, const char *prefix)
{
	AUTO_FREE char *title = words_for_case(test_case, NULL);
	const char *name;
	json_t *phase;

	report_checks(test_case, prefix, title);
	json_object_foreach(json_object_get(test_case, "phases"), name, phase) {
		size_t nr_damaged = count_damaged_repeats(phase);

		if (nr_damaged)
			report(0,
			       "%s%s: phase %s had wrong bytes in %zu of %zu repeats",
			       prefix, title, name, nr_damaged,
			       json_array_size(wrong_bytes_of(phase)));
	}
}

bool result_report_checks(json_t *result, const char *prefix)
{
	json_t *run, *test_case;
	bool any_failed = false;
	size_t i, j;

	json_array_foreach(json_object_get(result, "runs"), i, run) {
		AUTO_FREE char *name = xasprintf("run %zu", i + 1);

		report_checks(run, prefix, name);
		json_array_foreach(json_object_get(run, "cases"), j, test_case)
			report_case(test_case, prefix);

		if (!result_run_failed(run))
			continue;
		any_failed = true;
		if (!shows_why_it_failed(run))
			report(0, "%s%s failed", prefix, name);
	}
	return any_failed;
}

char *result_describe_host(json_t *host)
{
	json_t *cpus = json_object_get(host, "cpus"), *on;
	AUTO_FREE char *text = NULL, *off = NULL;
	const char *name;

	append(&text, ", ", "Linux %s", json_get_text(host, "kernel"));
	append(&text, ", ", "%s", json_get_text(host, "arch"));
	if (cpus)
		append(&text, ", ", "%g CPU%s", json_number_value(cpus),
		       json_number_value(cpus) == 1 ? "" : "s");
	if (result_is_emulated(host))
		append(&text, ", ", "emulated");

	json_object_foreach(json_object_get(host, "switches"), name, on)
		if (json_is_false(on))
			append(&off, " ", "%s", name);
	if (off)
		append(&text, ", ", "switched off: %s", off);
	return text_escape(text);
}
