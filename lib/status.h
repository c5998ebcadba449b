/* SPDX-License-Identifier: GPL-2.0-only */
/* The exit codes of the unstall command and of its runner. */
#ifndef LIB_STATUS_H
#define LIB_STATUS_H

enum status {
	STATUS_OK,
	STATUS_FAILED, /* or a problem was found */
	STATUS_MISUSE,
	STATUS_UNKNOWN, /* could not tell */
};

#endif
