/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_LEFTOVERS_H
#define UNSTALL_LEFTOVERS_H

#include "cli/util/json.h"
#include "lib/journal.h"

/*
 * What killed runs of unstall bench have left changed on this host, as a new
 * array. Each element has a "kind" (setting, cgroup, swap or file), a "path"
 * and a "description"; a setting also has its "value" and its "original".
 * It needs no privilege.
 */
json_t *leftovers_list(void);

/* Whether a dead run has left a journal, even one that lists nothing. */
bool leftovers_have_journal(void);

#endif
