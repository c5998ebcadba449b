// SPDX-License-Identifier: GPL-2.0-only
#include "lib/setting.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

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

int setting_write(int dir, const char *name, const char *text)
{
	int fd = openat(dir, name, O_WRONLY | O_TRUNC | O_CLOEXEC);
	int err = 0;

	if (fd < 0)
		return -errno;
	if (write(fd, text, strlen(text)) < 0)
		err = -errno;
	close(fd);
	return err;
}
