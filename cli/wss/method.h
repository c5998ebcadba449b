/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_METHOD_H
#define UNSTALL_METHOD_H

#include "cli/wss/measurement.h"

/* "idle" or "damon", as in JSON; NULL for none. */
const char *method_name(enum method method);

/*
 * How this host can measure a working set now. With METHOD_NONE it sets *@why, and
 * may set *@remedy to what would enable a method.
 */
enum method method_choose(char **why, char **remedy);

/* Gives each measurement an answer or a @why. May set *@remedy as above. */
void method_measure(const struct wss_request *request,
		    struct measurement *measurements, size_t nr, char **remedy);

/* Whether NUMA balancing wipes out accesses before either method sees them. */
bool method_misses_accesses(void);

#endif
