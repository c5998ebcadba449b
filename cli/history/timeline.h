/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_TIMELINE_H
#define UNSTALL_TIMELINE_H

#include "cli/util/json.h"

/* Draws an array of episodes as SVG, with a row for each VM. Reports any error. */
int timeline_write(json_t *episodes, const char *path);

#endif
