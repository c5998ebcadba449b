// SPDX-License-Identifier: GPL-2.0-only
/* Strings, and how to show one that came from outside safely. */
#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>
#include <wctype.h>

#include "cli/util/text.h"
#include "cli/util/util.h"

int text_init(void)
{
	/* Decode something now: libc loads its decoder lazily, and fails silently. */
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

size_t text_width(const char *text)
{
	size_t left = strlen(text), width = 0;
	wchar_t wide;
	int len;

	while ((len = mbtowc(&wide, text, left)) > 0) {
		width += MAX(wcwidth(wide), 0);
		text += len;
		left -= len;
	}
	return width;
}

/* Like strsep() at a blank, but a number stays with its unit. */
static char *next_word(char **rest)
{
	char *word = *rest, *end;

	if (!word)
		return NULL;
	end = word + strspn(word, "0123456789.");
	if (end > word && *end == ' ')
		*rest = end + 1;
	strsep(rest, " ");
	return word;
}

char *text_wrap(const char *text, size_t width, size_t indent)
{
	AUTO_FREE char *copy = text_escape(text);
	char *wrapped = xcalloc(strlen(copy) + 1, indent + 1);
	char *rest = copy, *word = next_word(&rest);
	char *out = stpcpy(wrapped, word);
	size_t column = text_width(word);

	while ((word = next_word(&rest))) {
		size_t needed = text_width(word);

		if (column > indent && column + 1 + needed > width) {
			out += sprintf(out, "\n%*s", (int)indent, "");
			column = indent;
		} else {
			*out++ = ' ';
			column++;
		}
		out = stpcpy(out, word);
		column += needed;
	}
	return wrapped;
}

void text_print_wrapped(const char *text, size_t width, size_t indent)
{
	AUTO_FREE char *wrapped = text_wrap(text, width, indent);

	puts(wrapped);
}

char *text_with_blanks(const char *name)
{
	char *text = xstrdup(name);

	for (char *c = text; *c; c++)
		if (*c == '_')
			*c = ' ';
	return text;
}

void text_capitalize(char *text)
{
	bool is_function = text[strcspn(text, "( ")] == '(';

	if (!is_function)
		text[0] = toupper((unsigned char)text[0]);
}

char *text_size(double bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB" };
	double size = bytes / 1024;
	size_t unit = 0;

	for (; fabs(size) >= 1024 && unit + 1 < ARRAY_SIZE(units); unit++)
		size /= 1024;
	return xasprintf("%.4g %s", size, units[unit]);
}

const char *text_after(const char *text, const char *prefix)
{
	size_t len = strlen(prefix);

	if (!text || strncmp(text, prefix, len))
		return NULL;
	return text + len;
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
	if (errno || end == text)
		return NULL;
	return end;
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
