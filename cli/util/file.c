// SPDX-License-Identifier: GPL-2.0-only
/* Bounded reads of whole files. */
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/util/file.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

int file_slurp(int fd, size_t limit, char **data, size_t *size)
{
	size_t used = 0, room = 4096;
	char *buffer = xmalloc(room + 1);
	ssize_t n;

	while ((n = TEMP_FAILURE_RETRY(read(fd, buffer + used, room - used)))) {
		if (n < 0 || used + n > limit) {
			int err = n < 0 ? -errno : -EFBIG;

			free(buffer);
			return err;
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

/* Windows PowerShell saves redirected output as UTF-16. */
static int convert_utf16(char **text, size_t *size)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	size_t room = *size * 2;
	char *in = *text, *utf8, *out;
	bool failed;

	if ((intptr_t)converter == -1) {
		exit_if_out_of_memory();
		return -errno;
	}

	out = utf8 = xcalloc(room + 1, 1);
	failed = iconv(converter, &in, size, &out, &room) == (size_t)-1;
	iconv_close(converter);
	free(*text);
	*text = utf8;
	*size = out - utf8;
	return failed ? -EILSEQ : 0;
}

static int decode_text(char **text, size_t size)
{
	int err = 0;

	if (text_after(*text, "\xff\xfe") || text_after(*text, "\xfe\xff"))
		err = convert_utf16(text, &size);
	if (err || strlen(*text) != size) {
		free(*text);
		*text = NULL;
		return -EILSEQ;
	}
	if (text_after(*text, "\xef\xbb\xbf"))
		memmove(*text, *text + 3, size - 2);
	return 0;
}

int file_read_text(const char *path, size_t limit, char **text)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY) : dup(STDIN_FILENO);
	size_t size;
	int err;

	if (fd < 0)
		return report(-errno, "cannot open %s: %m", path);

	err = file_slurp(fd, limit, text, &size);
	close(fd);
	if (err == -EFBIG)
		return report(err, "%s: larger than the limit of %zu MiB", path,
			      limit >> 20);
	if (err)
		return report(err, "cannot read %s: %s", path, strerror(-err));

	err = decode_text(text, size);
	if (err)
		return report(err, "%s: not a text file", path);
	return 0;
}
