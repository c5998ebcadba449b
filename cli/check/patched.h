/* SPDX-License-Identifier: GPL-2.0-only */
/* check's finding on whether the patched kernel is worth it here. */
#ifndef UNSTALL_PATCHED_H
#define UNSTALL_PATCHED_H

#include "cli/util/json.h"

/* From the last week's episodes. worth_print() prints it. */
json_t *patched_examine(void);

#endif
