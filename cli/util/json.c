// SPDX-License-Identifier: GPL-2.0-only
/* Small additions to jansson. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "cli/util/file.h"
#include "cli/util/json.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

json_t *json_text(const char *raw)
{
	AUTO_FREE char *safe = NULL;

	if (!raw)
		return json_null();
	safe = text_escape(raw);
	return json_string(safe);
}

json_t *json_number(double value)
{
	if (fabs(value) < 0x1p53 && value == floor(value))
		return json_integer(value);
	return json_real(value);
}

const char *json_get_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

double json_get_number(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

json_t *json_ensure(json_t *object, const char *key, json_t *(*create)(void))
{
	if (!json_object_get(object, key))
		json_object_set_new(object, key, create());
	return json_object_get(object, key);
}

json_t *json_names_by_reason(const json_t *vms)
{
	json_t *by_reason = json_object(), *vm;
	size_t i;

	json_array_foreach(vms, i, vm) {
		const char *why = json_get_text(vm, "unknown");

		if (why)
			json_array_append(json_ensure(by_reason, why,
						      json_array),
					  json_object_get(vm, "name"));
	}
	return by_reason;
}

void json_keep_common(json_t *object, const json_t *other)
{
	const char *key;
	json_t *value;
	void *next;

	json_object_foreach_safe(object, next, key, value)
		if (!json_equal(value, json_object_get(other, key)))
			json_object_del(object, key);
}

void json_print_line(const json_t *json)
{
	json_dumpf(json, stdout, JSON_COMPACT | JSON_REAL_PRECISION(15));
	putchar('\n');
}

int json_write(const json_t *json, const char *path, size_t limit)
{
	AUTO_FREE char *text =
		json_dumps(json, JSON_INDENT(2) | JSON_REAL_PRECISION(15));

	append(&text, "", "\n");
	if (strlen(text) > limit)
		return report(
			-EFBIG,
			"cannot write %s: larger than the limit of %zu MiB",
			path, limit >> 20);
	return file_replace(path, text, strlen(text));
}
