/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_GNUPLOT_H
#define UNSTALL_GNUPLOT_H

#include <stdio.h>

/* Returns a stream for a script that draws SVG, or reports why not. */
FILE *gnuplot_begin(void);

/* Writes outside text as a string that stays text. */
void gnuplot_put_string(FILE *script, const char *raw);

/* Closes the script, runs it, and replaces @path. Reports any error. */
int gnuplot_finish(FILE *script, const char *path);

#endif
