/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_PLOT_H
#define UNSTALL_PLOT_H

#include "cli/results/comparison.h"

/*
 * Writes an SVG with a panel for each phase that has a time among the rows and
 * a latency curve. Reports errors.
 */
int plot_write(const struct comparison *comparison, const char *path);

#endif
