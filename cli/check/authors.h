/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_AUTHORS_H
#define UNSTALL_AUTHORS_H

/* What a VMM can do about the stall of that name. NULL if the host sets it off. */
const char *authors_advice(const char *stall);

#endif
