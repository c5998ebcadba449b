/* SPDX-License-Identifier: GPL-2.0-only */
/* Command line options, described by tables. */
#ifndef RUNNER_HARNESS_OPTIONS_H
#define RUNNER_HARNESS_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

enum opt_type {
	OPT_NUMBER,
	OPT_SIZE, /* bytes, as in 4096, 512M, 1g, 1.5G or 2GiB */
	OPT_FLAG, /* takes no value; sets 1 */
	OPT_CHOICE, /* the index of one of the choices */
	OPT_LIST, /* comma-separated choices or "all": a bit for each index */
	OPT_TEXT, /* stored in *text, not in *value */
};

/* A table of options ends with an empty entry. */
struct opt {
	const char *name;
	enum opt_type type;
	uint64_t *value;
	const char *preset; /* the default, as one would type it, or NULL */
	const char *help;
	uint64_t min, max; /* a max of 0 is no limit */
	const char *const *choices; /* ends with NULL */
	const char **text;
};

static inline bool is_chosen(uint64_t list, unsigned int index)
{
	return list & (1ULL << index);
}

/* Loop over the indexes chosen in the value of an OPT_LIST. */
/* NOLINTBEGIN(bugprone-macro-parentheses): index is being declared */
#define for_each_choice(index, mask)                               \
	for (unsigned int index = 0; (mask) >> (index); (index)++) \
		if (((mask) >> (index)) & 1)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Takes --key=value and --key value. @tables ends with NULL. */
int options_parse(const struct opt *const *tables, int argc, char **argv);
void options_print_help(const struct opt *table);

/* Quiet: return -EINVAL or -ERANGE. */
int parse_number(const char *text, uint64_t *number);
int parse_size(const char *text, uint64_t *bytes);

#endif
