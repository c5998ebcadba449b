/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_MERGE_H
#define UNSTALL_MERGE_H

#include "cli/results/result.h"

/*
 * Replaces the runs of @result, which are all of one host, with a single run.
 * Each case appears in it once, with the repeats of all. It also gets
 * @loose_checks, which belong to no run, and has failed if anything did.
 */
void merge_runs(json_t *result, json_t *loose_checks);

#endif
