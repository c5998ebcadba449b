/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_OVERWRITE_H
#define UNSTALL_OVERWRITE_H

/*
 * Fails, and reports it, if writing @output would damage the file @input, by
 * whatever names the two go. Either may be NULL, or "-" for a standard stream.
 */
int overwrite_check(const char *input, const char *output);

#endif
