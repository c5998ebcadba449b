/* SPDX-License-Identifier: GPL-2.0-only */
/* The text of a setting in sysfs. */
#ifndef LIB_SETTING_H
#define LIB_SETTING_H

#include <stdbool.h>

/*
 * Cut "always [madvise] never" down to "madvise", which is how one would write
 * it. Returns false, and leaves @text as it is, if it has no word in brackets.
 */
bool setting_keep_selected(char *text);

/* One write to the file @name, found as by openat(). Returns 0 or -errno. */
int setting_write(int dir, const char *name, const char *text);

#endif
