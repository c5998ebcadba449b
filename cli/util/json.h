/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_JSON_H
#define UNSTALL_JSON_H

#include <jansson.h>

/* A JSON string made from outside text, escaped; null for NULL. */
json_t *json_text(const char *raw);

/* A whole number is written without a fraction, as people expect of counts. */
json_t *json_number(double value);

/* The string at @key, or NULL. */
const char *json_get_text(const json_t *object, const char *key);

/* The number at @key, or 0. */
double json_get_number(const json_t *object, const char *key);

/* The member @key, which is first made by @create if there is none. */
json_t *json_ensure(json_t *object, const char *key, json_t *(*create)(void));

/* A new object with, for each "unknown" among @vms, the names of those that have it. */
json_t *json_names_by_reason(const json_t *vms);

/* Deletes from @object each member that @other lacks, or has another value for. */
void json_keep_common(json_t *object, const json_t *other);

void json_print_line(const json_t *json);

/* Writes @json atomically to @path, or to standard output for "-". */
int json_write(const json_t *json, const char *path, size_t limit);

#endif
