/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_RESULT_H
#define UNSTALL_RESULT_H

#include <stdbool.h>

#include "cli/util/json.h"

/* A result is the JSON tree that docs/result-files.md describes. */
#define RESULT_FORMAT "unstall-result"
#define RESULT_VERSION 1
#define RESULT_MAX_BYTES (8 << 20)
#define RESULT_MAX_DEPTH 16

json_t *result_create(void);

/* These report what is wrong and return NULL. @name is for the messages. */
json_t *result_parse(const char *text, const char *name);
json_t *result_load(const char *path);

/* Equal for cases with the same scenario and parameters, in any order. */
char *result_case_identity(json_t *test_case);

bool result_is_emulated(json_t *host);
bool result_is_inferred(json_t *test_case, const char *metric);

/*
 * Counts the @checks that have @verdict, and returns their names, each once and
 * with commas between. NULL if there is none.
 */
char *result_name_checks(json_t *checks, const char *verdict, size_t *nr);

/* By its status, by any of its checks, or by wrong bytes. */
bool result_run_failed(json_t *run);

/*
 * Reports each failed or skipped check, any wrong bytes and each failed run,
 * after @prefix. Returns whether anything failed.
 */
bool result_report_checks(json_t *result, const char *prefix);

/* "Linux 7.3.8, x86_64, 2 CPUs, emulated", and the switches that are off. */
char *result_describe_host(json_t *host);

#endif
