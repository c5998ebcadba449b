/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_TEXT_H
#define UNSTALL_TEXT_H

#include <stdbool.h>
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
