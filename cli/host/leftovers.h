/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_LEFTOVERS_H
#define UNSTALL_LEFTOVERS_H

#include "cli/util/json.h"
#include "lib/journal.h"

#define LEFTOVER_DAMON "damon"

/*
 * What killed runs of bench and wss have left changed on this host, as a new
 * array. Each element has a "kind" (setting, cgroup, swap, file or damon), a
 * "path" and a "description"; a setting also has its "value" and its "original".
 * Only damon takes privilege to see.
 */
json_t *leftovers_list(void);

/* Whether a dead run has left a journal, even one that lists nothing. */
bool leftovers_have_journal(void);

#endif
