/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_LISTING_H
#define UNSTALL_LISTING_H

#include "cli/results/result.h"

enum listing_rows {
	LISTING_KEY_ROWS, /* of a benchmark; other scenarios have none chosen */
	LISTING_ALL_ROWS
};

/* Prints each host, and the figures and checks of each of its cases. */
void listing_print(json_t *result, enum listing_rows rows);

#endif
