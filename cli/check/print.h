/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_CHECK_PRINT_H
#define UNSTALL_CHECK_PRINT_H

#include <stdbool.h>

#include "cli/util/json.h"

/* Prints for people what --json would print. */
void check_print(json_t *answer, bool probed);

#endif
