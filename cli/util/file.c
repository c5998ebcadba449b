// SPDX-License-Identifier: GPL-2.0-only
/* Bounded reads of whole files. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/util/file.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

#define BOM "\ufeff"

int file_slurp(int fd, size_t limit, char **data, size_t *size)
{
	size_t used = 0, room = 4096;
	char *buffer = xmalloc(room + 1);
	ssize_t n;

	while ((n = TEMP_FAILURE_RETRY(read(fd, buffer + used, room - used)))) {
		if (n < 0) {
			int err = -errno;

			free(buffer);
			return err;
		}
		if (used + n > limit) {
			free(buffer);
			return -EFBIG;
		}
		used += n;
		if (used == room) {
			room *= 2;
			buffer = xreallocarray(buffer, room + 1, 1);
		}
	}
	buffer[used] = '\0';
	*data = buffer;
	*size = used;
	return 0;
}

int file_read_text(const char *path, size_t limit, char **text)
{
	size_t size;
	int fd, err;

	if (!strcmp(path, "-"))
		fd = dup(STDIN_FILENO);
	else
		fd = open(path, O_RDONLY);
	if (fd < 0)
		return report(-errno, "cannot open %s: %m", path);

	err = file_slurp(fd, limit, text, &size);
	close(fd);
	if (err == -EFBIG)
		return report(err, "%s: larger than the limit of %zu MiB", path,
			      limit >> 20);
	if (err)
		return report(err, "cannot read %s: %s", path, strerror(-err));

	if (strlen(*text) != size) {
		free(*text);
		*text = NULL;
		report(0, "%s: not a text file in UTF-8", path);
		hint("if it is in UTF-16, 'iconv -f UTF-16 -t UTF-8' converts it");
		return -EILSEQ;
	}
	if (text_after(*text, BOM))
		memmove(*text, *text + strlen(BOM), size - strlen(BOM) + 1);
	return 0;
}
