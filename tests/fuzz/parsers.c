// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: fuzz-parsers SEED ROUNDS RECORDS RESULT
 *
 * Feeds each parser damaged copies of good input. The sanitizers are the main
 * judge. It prints how many inputs each accepted, since a parser that refuses
 * them all has not been tested.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/host/ram.h"
#include "cli/host/vmm.h"
#include "cli/host/vms.h"
#include "cli/results/comparison.h"
#include "cli/results/records.h"
#include "cli/util/file.h"
#include "cli/util/text.h"
#include "cli/util/util.h"
#include "cli/watch/landmarks.h"
#include "cli/watch/stats.h"

#define MAX_DATA 8192

static char *good_records, *good_result;

static size_t below(size_t limit)
{
	return limit ? random() % limit : 0;
}

/* Puts @insert in place of a few bytes. */
static size_t splice_in(char *data, size_t size, const char *insert, size_t len)
{
	size_t at = below(size + 1), cut = below(MIN(size - at, 8) + 1);

	if (size - cut + len > MAX_DATA)
		return size;
	memmove(data + at + len, data + at + cut, size - at - cut);
	memcpy(data + at, insert, len);
	return size - cut + len;
}

static size_t mutate(char *data, size_t size)
{
	static const char *const tokens[] = {
		"",
		" ",
		"\n",
		"\r\n",
		"=",
		"%",
		"%00",
		"%ff",
		",",
		",,",
		"|",
		"-",
		"/",
		")",
		"\"",
		"\\",
		"[",
		"{",
		"}",
		"null",
		"0",
		"-1",
		"1e308",
		"1e-320",
		"nan",
		"ffffffffffffffff",
		"18446744073709551616",
		"\xe2\x80",
		"\033[",
	};
	const char *token = tokens[below(ARRAY_SIZE(tokens))];
	char copy[64] = { (char)random() };
	size_t from = below(size), len = MIN(size - from, below(sizeof(copy)));

	switch (below(8)) {
	case 0:
		return below(size + 1);
	case 1:
		return splice_in(data, size, copy, 1);
	case 2:
	case 3:
		memcpy(copy, data + from, len);
		return splice_in(data, size, copy, len);
	default:
		return splice_in(data, size, token, strlen(token));
	}
}

/* Takes over @result, and uses it as unstall compare would. */
static bool compare(json_t *result, char *rows)
{
	struct comparison comparison = { .results = { result } };
	bool accepted = true;

	if (!result)
		return false;
	comparison.results[1] = result_parse(good_result, "good");
	comparison_build(&comparison);
	if (rows)
		accepted = !comparison_keep_chosen(&comparison, rows, "rows");
	for (size_t i = 0; i < comparison.nr_rows; i++) {
		const struct row *row = &comparison.rows[i];

		free(figure_format(row->metric, &row->figures[0]));
		free(figure_format_ratio(&row->figures[0], &row->figures[1]));
	}
	result_report_checks(result, "");
	comparison_destroy(&comparison);
	return accepted;
}

static json_t *parse_records(char *text, bool merge)
{
	struct records records;
	json_t *result = NULL;

	records_init(&records, "records");
	records.merge = merge;
	if (!records_add_file(&records, text, "records"))
		result = records_finish(&records);
	records_destroy(&records);
	return result;
}

/* Whatever we would write, we must be able to read. */
static bool fuzz_records(char *data, size_t size)
{
	json_auto_t *result = parse_records(data, below(2));
	AUTO_FREE char *text = result ? json_dumps(result, 0) : NULL;
	bool readable = text && compare(result_parse(text, "written"), NULL);

	(void)size;
	assert(!result || readable);
	return result;
}

static bool fuzz_result(char *data, size_t size)
{
	(void)size;
	return compare(result_parse(data, "result"), NULL);
}

static bool fuzz_rows(char *data, size_t size)
{
	(void)size;
	return compare(result_parse(good_result, "good"), data);
}

static bool fuzz_cmdline(char *data, size_t size)
{
	AUTO_FREE char *name = NULL, *safe = NULL;
	json_auto_t *utf8 = NULL;

	for (size_t i = 0; i < size; i++)
		data[i] = data[i] == ' ' ? '\0' : data[i];
	vmm_kind(data, size);
	name = vmm_vm_name(data, size);
	safe = text_escape(name ?: data);
	utf8 = json_string(safe);
	assert(utf8 && !strpbrk(safe, "\n\r\033"));
	return name;
}

static bool fuzz_stat(char *data, size_t size)
{
	uint64_t started;

	(void)size;
	return stat_parse_started(data, &started);
}

static bool fuzz_counters(char *data, size_t size)
{
	struct counts counts;

	(void)size;
	counts_parse(&counts, data);
	return counts.known[STAT_FAULTS];
}

static bool fuzz_maps(char *data, size_t size)
{
	struct ram ram;

	ram_parse(&ram, data, size % 2);
	for (size_t i = 1; i < ram.nr; i++)
		assert(ram.ranges[i - 1].end < ram.ranges[i].start);
	size = ram.nr;
	ram_destroy(&ram);
	return size;
}

static bool fuzz_kallsyms(char *data, size_t size)
{
	FILE *file = fmemopen(data, size + 1, "r");
	struct landmark landmarks[NR_LANDMARKS];
	size_t nr = landmarks_parse(landmarks, file);

	fclose(file);
	return nr;
}

static void fuzz(const char *name, bool (*parse)(char *data, size_t size),
		 const char *good, uint64_t rounds)
{
	unsigned long accepted = 0;
	char data[MAX_DATA];

	assert(strlen(good) < sizeof(data));
	while (rounds--) {
		size_t size = strlen(good);
		AUTO_FREE char *exact = NULL;

		memcpy(data, good, size + 1);
		for (size_t n = below(4) + 1; n; n--)
			size = mutate(data, size);
		/* No slack, so that one byte too far is caught. */
		exact = memcpy(xcalloc(size + 1, 1), data, size);
		accepted += parse(exact, size);
	}
	printf("%s accepted %lu\n", name, accepted);
}

int main(int argc, char **argv)
{
	uint64_t seed, rounds;

	if (argc != 5 || !text_number(argv[1], 10, &seed) ||
	    !text_number(argv[2], 10, &rounds) ||
	    file_read_text(argv[3], MAX_DATA, &good_records) ||
	    file_read_text(argv[4], MAX_DATA, &good_result))
		return report(2,
			      "usage: fuzz-parsers SEED ROUNDS RECORDS RESULT");

	if (text_init())
		return 1;
	srandom(seed);
	fuzz("records", fuzz_records, good_records, rounds);
	fuzz("result", fuzz_result, good_result, rounds);
	fuzz("rows", fuzz_rows,
	     "# c\nA | metric=p99_ns\nB | backing=anon metric=wrong_bytes\n",
	     rounds);
	fuzz("name", fuzz_cmdline,
	     "/usr/bin/kvm -name guest=a,,b,debug-threads=on -id 7", rounds);
	fuzz("socket", fuzz_cmdline,
	     "firecracker --api-sock=path=/run/a/api.sock", rounds);
	fuzz("stat", fuzz_stat,
	     "7 (a) b) S 1 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 3 0 999 1", rounds);
	fuzz("counters", fuzz_counters,
	     "stage2_faults 12\ninval_ksm 3\nage_pages 0\n", rounds);
	fuzz("maps", fuzz_maps,
	     "1000-900000 rw-p 0 0:0 0\n900000-a00000 r--p 0 0:0 0\n"
	     "b00000-4000000 rw-s 0 0:1 5 /memfd:a\n4000000-4001000 ---p 0 0:0 0\n",
	     rounds);
	fuzz("kallsyms", fuzz_kallsyms,
	     "1000 t kswapd.cold\n2000 T a\n3000 t compact_zone\t[m]\n",
	     rounds);
	return 0;
}
