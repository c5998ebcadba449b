// SPDX-License-Identifier: GPL-2.0-only
#include "lib/setting.h"

#include <string.h>

bool setting_keep_selected(char *text)
{
	const char *bracket = strchr(text, '[');
	size_t len;

	if (!bracket)
		return false;
	len = strcspn(bracket + 1, "]");
	memmove(text, bracket + 1, len);
	text[len] = '\0';
	return true;
}
