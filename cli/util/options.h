/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_OPTIONS_H
#define UNSTALL_OPTIONS_H

#include <argp.h>
#include <stdint.h>

/* Returns only if every option was understood. */
void options_parse(const struct argp *argp, int argc, char **argv, void *input);

/* These are for argp parsers: on a bad value they explain it and exit. */

/* "2", "0.5", "500ms", "10s" or "5m", from 10 ms to a day. In nanoseconds. */
uint64_t option_duration(struct argp_state *state, const char *text);

/* A whole number above 0. */
uint64_t option_count(struct argp_state *state, const char *text);

#endif
