// SPDX-License-Identifier: GPL-2.0-only
/* Strings, above all those that somebody else chose. */
#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "cli/util/text.h"
#include "cli/util/util.h"

int text_init(void)
{
	/* libc loads its decoder on first use, and would hide a failure then. */
	if (!setlocale(LC_CTYPE, "C.UTF-8") || mblen("\u00e9", 2) != 2)
		return report(
			-ENOENT,
			"cannot load the locale C.UTF-8: it is not installed, or memory ran out");
	return 0;
}

/* libc calls these printable, but they reorder the text around them. */
static bool changes_direction(wchar_t wide)
{
	return wide == 0x200e || wide == 0x200f ||
	       (wide >= 0x202a && wide <= 0x202e) ||
	       (wide >= 0x2066 && wide <= 0x2069);
}

char *text_escape(const char *raw)
{
	const char *end = raw + strlen(raw);
	char *safe = xmalloc((end - raw) * 4 + 1), *out = safe;

	while (raw < end) {
		wchar_t wide;
		ssize_t len = mbrtowc(&wide, raw, end - raw, &(mbstate_t){});

		if (len > 0 && iswprint(wide) && !changes_direction(wide)) {
			out = mempcpy(out, raw, len);
			raw += len;
		} else {
			out += sprintf(out, "\\x%02x", (unsigned char)*raw++);
		}
	}
	*out = '\0';
	return safe;
}

char *text_quote(const char *text, const char *special, char mark)
{
	char *quoted = xmalloc(strlen(text) * 2 + 1), *out = quoted;

	for (; *text; text++) {
		if (strchr(special, *text))
			*out++ = mark;
		*out++ = *text;
	}
	*out = '\0';
	return quoted;
}

const char *text_after(const char *text, const char *prefix)
{
	size_t len = strlen(prefix);

	return !text || strncmp(text, prefix, len) ? NULL : text + len;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t len = strlen(text), tail = strlen(suffix);

	return len >= tail && !strcmp(text + len - tail, suffix);
}

/* Either may be NULL, which equals nothing. */
bool text_equal(const char *a, const char *b)
{
	return a && b && !strcmp(a, b);
}

const char *text_number(const char *text, int base, uint64_t *number)
{
	char *end;

	if (!text || !isxdigit((unsigned char)*text))
		return NULL;
	errno = 0;
	*number = strtoull(text, &end, base);
	return errno || end == text ? NULL : end;
}

char *text_next_line(char **rest)
{
	char *line;

	if (!*rest || !**rest)
		return NULL;

	line = strsep(rest, "\n");
	if (text_ends_with(line, "\r"))
		line[strlen(line) - 1] = '\0';
	return line;
}
