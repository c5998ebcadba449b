/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_LANDMARKS_H
#define UNSTALL_LANDMARKS_H

#include <stdio.h>

#include "cli/watch/bpf/tables.h"

/* Returns how many it found, which is none if kallsyms hides its addresses. */
size_t landmarks_parse(struct landmark all[NR_LANDMARKS], FILE *kallsyms);

#endif
