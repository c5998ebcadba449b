/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_WORDS_H
#define UNSTALL_WORDS_H

#include "cli/util/json.h"

/* Each returns a new string. */
char *words_for_phase(const char *phase);
char *words_for_metric(const char *metric);

/* "1 fault", "0.5 faults". */
char *words_for_count(const char *number, const char *noun);

/*
 * "anonymous memory, 16 MiB, 1 vCPU", without the parameters that are in @except,
 * which may be NULL. Returns NULL if none is left.
 */
char *words_for_parameters(json_t *parameters, json_t *except);

/* The same after the scenario's name, and so never NULL. */
char *words_for_case(json_t *test_case, json_t *except);

#endif
