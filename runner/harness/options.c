// SPDX-License-Identifier: GPL-2.0-only
#include "runner/harness/options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runner/harness/util.h"

/* strtoull() alone would take blanks and a minus sign. */
static int parse_digits(const char *text, char **end, uint64_t *number)
{
	if (!isdigit((unsigned char)*text))
		return -EINVAL;
	errno = 0;
	*number = strtoull(text, end, 10);
	return -errno;
}

int parse_number(const char *text, uint64_t *number)
{
	char *end;
	int err = parse_digits(text, &end, number);

	if (err)
		return err;
	if (*end)
		return -EINVAL;
	return 0;
}

/* Returns the power of two that a unit stands for, or -EINVAL. */
static int unit_shift(const char *unit)
{
	static const char prefixes[] = "kmgt";
	const char *prefix, *suffix;

	/* As in "512 MiB". */
	if (unit[0] == ' ' && unit[1])
		unit++;
	if (!*unit || !strcasecmp(unit, "b"))
		return 0;

	prefix = strchr(prefixes, tolower((unsigned char)*unit));
	if (!prefix)
		return -EINVAL;
	suffix = unit + 1;
	if (*suffix && strcasecmp(suffix, "b") != 0 &&
	    strcasecmp(suffix, "ib") != 0)
		return -EINVAL;
	return 10 * (int)(prefix - prefixes + 1);
}

int parse_size(const char *text, uint64_t *bytes)
{
	uint64_t whole, fraction = 0, scale = 1;
	unsigned __int128 total;
	int err, shift;
	char *end;

	err = parse_digits(text, &end, &whole);
	if (err)
		return err;
	if (*end == '.') {
		end++;
		if (!isdigit((unsigned char)*end))
			return -EINVAL;
		for (; isdigit((unsigned char)*end) && scale < GIB; end++) {
			fraction = fraction * 10 + (*end - '0');
			scale *= 10;
		}
	}
	shift = unit_shift(end);
	if (shift < 0 || (fraction && !shift))
		return -EINVAL;

	total = ((unsigned __int128)whole << shift) +
		((unsigned __int128)fraction << shift) / scale;
	if (total > UINT64_MAX)
		return -ERANGE;
	*bytes = total;
	return 0;
}

static bool is_word(const char *word, const char *text, size_t len)
{
	return strlen(word) == len && !strncmp(word, text, len);
}

static void print_choices(FILE *stream, const struct opt *opt)
{
	for (int i = 0; opt->choices[i]; i++)
		fprintf(stream, "%s%s", i ? ", " : "", opt->choices[i]);
}

static int find_choice(const struct opt *opt, const char *text, size_t len)
{
	char *choices = NULL;
	FILE *stream;
	size_t size;
	int err;

	for (int i = 0; opt->choices[i]; i++) {
		if (is_word(opt->choices[i], text, len))
			return i;
	}

	stream = open_memstream(&choices, &size);
	if (stream) {
		print_choices(stream, opt);
		fclose(stream);
	}
	err = misuse("--%s: '%.*s' is not one of %s", opt->name, (int)len, text,
		     choices ?: "its choices");
	free(choices);
	return err;
}

static int set_list(const struct opt *opt, const char *text)
{
	*opt->value = 0;
	if (!strcmp(text, "all")) {
		for (int i = 0; opt->choices[i]; i++)
			*opt->value |= 1ULL << i;
		return 0;
	}
	for (;;) {
		size_t len = strcspn(text, ",");
		int index = find_choice(opt, text, len);

		if (index < 0)
			return index;
		*opt->value |= 1ULL << index;
		if (!text[len])
			return 0;
		text += len + 1;
	}
}

static int set_quantity(const struct opt *opt, const char *text)
{
	const char *expected;
	int err;

	if (opt->type == OPT_SIZE) {
		expected = "a size such as 512M, 1g or 2GiB";
		err = parse_size(text, opt->value);
	} else {
		expected = "a whole number";
		err = parse_number(text, opt->value);
	}

	if (err == -ERANGE)
		return misuse("--%s: '%s' is too large", opt->name, text);
	if (err)
		return misuse("--%s: '%s' is not %s", opt->name, text,
			      expected);
	if (*opt->value < opt->min)
		return misuse("--%s: '%s' is below the minimum, %" PRIu64,
			      opt->name, text, opt->min);
	if (opt->max && *opt->value > opt->max)
		return misuse("--%s: '%s' is above the maximum, %" PRIu64,
			      opt->name, text, opt->max);
	return 0;
}

static int set_option(const struct opt *opt, const char *text)
{
	int index;

	switch (opt->type) {
	case OPT_FLAG:
		if (text)
			return misuse("--%s takes no value", opt->name);
		*opt->value = 1;
		return 0;
	case OPT_CHOICE:
		index = find_choice(opt, text, strlen(text));
		if (index < 0)
			return index;
		*opt->value = index;
		return 0;
	case OPT_LIST:
		return set_list(opt, text);
	case OPT_TEXT:
		*opt->text = text;
		return 0;
	default:
		return set_quantity(opt, text);
	}
}

static int set_presets(const struct opt *const *tables)
{
	for (; *tables; tables++) {
		for (const struct opt *opt = *tables; opt->name; opt++) {
			int err;

			if (!opt->preset)
				continue;
			err = set_option(opt, opt->preset);
			if (err)
				return err;
		}
	}
	return 0;
}

static const struct opt *find_option(const struct opt *const *tables,
				     const char *name, size_t len)
{
	for (; *tables; tables++) {
		for (const struct opt *opt = *tables; opt->name; opt++) {
			if (is_word(opt->name, name, len))
				return opt;
		}
	}
	return NULL;
}

int options_parse(const struct opt *const *tables, int argc, char **argv)
{
	int err = set_presets(tables);

	if (err)
		return err;
	for (int i = 0; i < argc; i++) {
		const char *arg = argv[i], *text = NULL;
		size_t len = strcspn(arg, "=");
		const struct opt *opt;

		if (strncmp(arg, "--", 2) != 0)
			return misuse("unexpected argument '%s'", arg);
		opt = find_option(tables, arg + 2, len - 2);
		if (!opt)
			return misuse("unknown option '%.*s'", (int)len, arg);

		if (arg[len]) {
			text = arg + len + 1;
		} else if (opt->type != OPT_FLAG) {
			if (++i == argc)
				return misuse("--%s needs a value", opt->name);
			text = argv[i];
		}
		err = set_option(opt, text);
		if (err)
			return err;
	}
	return 0;
}

void options_print_help(const struct opt *table)
{
	static const char *const placeholders[] = {
		[OPT_NUMBER] = "=N",  [OPT_SIZE] = "=SIZE",
		[OPT_FLAG] = "",      [OPT_CHOICE] = "=NAME",
		[OPT_LIST] = "=LIST", [OPT_TEXT] = "=TEXT",
	};
	char text[256];

	for (const struct opt *opt = table; opt->name; opt++) {
		snprintf(text, sizeof(text), "--%s%s", opt->name,
			 placeholders[opt->type]);
		printf("  %-20s %s", text, opt->help);
		if (opt->choices) {
			fputs(": ", stdout);
			print_choices(stdout, opt);
		}
		if (opt->preset)
			printf(" (default %s)", opt->preset);
		putchar('\n');
	}
}
