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

#endif
