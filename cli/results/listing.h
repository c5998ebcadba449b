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

/* Prints the headline table instead, of a result that headline_is_result(). */
void listing_print_headline(json_t *result);

#endif
