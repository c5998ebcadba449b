/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_SURVEY_H
#define UNSTALL_SURVEY_H

#include "cli/check/inventory.h"

/*
 * What matters to the running VMs, as a new array with the worst first. @verdicts
 * is the array of stalls that check prints.
 */
json_t *survey_concerns(const struct inventory *inventory, json_t *verdicts);

#endif
