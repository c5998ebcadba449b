/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_TEXT_H
#define UNSTALL_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Makes UTF-8 the encoding of all text, for libc and the libraries that draw.
 * The user's locale has no say: a VM has the same name under cron as at a
 * prompt, and JSON and Prometheus know no other encoding. Reports an error.
 */
int text_init(void);

/*
 * Returns a copy that is one line of printable UTF-8 and cannot steer a terminal:
 * every other byte is spelled \xNN. Escaping twice changes nothing more.
 */
char *text_escape(const char *raw);

/* Returns a copy with @mark before each byte that is in @special. */
char *text_quote(const char *text, const char *special, char mark);

/* The columns that escaped text takes on a terminal. */
size_t text_width(const char *text);

/*
 * Escapes @text and breaks it at blanks into lines of @width columns. All but the
 * first are indented by @indent. A word that is too long stays whole.
 */
char *text_wrap(const char *text, size_t width, size_t indent);
void text_print_wrapped(const char *text, size_t width, size_t indent);

/* Returns a copy with a blank for each underscore. */
char *text_with_blanks(const char *name);

/* Starts a sentence with a capital, unless it starts with a function's name. */
void text_capitalize(char *text);

/* "16 MiB", to four digits. */
char *text_size(double bytes);

/* Returns what follows @prefix, or NULL if @text does not start with it. */
const char *text_after(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
bool text_equal(const char *a, const char *b);

/*
 * Reads an unsigned number with no sign or blank before it. Returns what
 * follows, or NULL if there is none, it is too large, or @text is NULL.
 */
const char *text_number(const char *text, int base, uint64_t *number);

/* Cuts the next line, without its LF or CRLF, off *@rest. NULL at the end. */
char *text_next_line(char **rest);

#endif
