// SPDX-License-Identifier: GPL-2.0-only
/* Strings, above all those that somebody else chose. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/util/text.h"
#include "cli/util/util.h"

/* Returns the length of the UTF-8 sequence at @s, or 0 if it is not one. */
static int utf8_decode(const unsigned char *s, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	int len;

	*code = s[0];
	if (s[0] < 0x80)
		return 1;
	if (s[0] < 0xc0 || s[0] >= 0xf8)
		return 0;

	len = s[0] < 0xe0 ? 2 : s[0] < 0xf0 ? 3 : 4;
	*code &= 0x7f >> len;
	for (int i = 1; i < len; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (s[i] & 0x3f);
	}
	return *code >= smallest[len] && *code <= 0x10ffff ? len : 0;
}

static bool is_plain(uint32_t code)
{
	static const uint32_t unsafe[][2] = {
		{ 0x0000, 0x001f }, /* C0 controls */
		{ 0x007f, 0x009f }, /* DEL and C1 controls */
		{ 0x200e, 0x200f }, /* direction marks */
		{ 0x2028, 0x202e }, /* line breaks and direction overrides */
		{ 0x2066, 0x2069 }, /* direction isolates */
		{ 0xd800, 0xdfff }, /* surrogates */
		{ 0xfffe, 0xffff }, /* not allowed in XML */
	};

	for (size_t i = 0; i < ARRAY_SIZE(unsafe); i++)
		if (code >= unsafe[i][0] && code <= unsafe[i][1])
			return false;
	return true;
}

char *text_escape(const char *raw)
{
	const unsigned char *in = (const unsigned char *)raw;
	char *safe = xmalloc(strlen(raw) * 4 + 1), *out = safe;

	while (*in) {
		uint32_t code;
		int len = utf8_decode(in, &code);

		if (len && is_plain(code)) {
			out = mempcpy(out, in, len);
			in += len;
		} else {
			out += sprintf(out, "\\x%02x", *in++);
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
