/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_SUMMARY_H
#define UNSTALL_SUMMARY_H

#include "cli/results/result.h"

/*
 * Prints a sentence for each scenario on each host: what a benchmark's figures
 * mean, or else how the checks went.
 */
void summary_print(json_t *result);

#endif
