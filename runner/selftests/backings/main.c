// SPDX-License-Identifier: GPL-2.0-only
/*
 * hugetlb, huge memfds, files and merged pages keep their mappings when the host
 * takes only write access. Check that no write uses a mapping that was kept, and
 * count the faults of a guest that reads.
 */
#include "runner/harness/record.h"
#include "runner/harness/scenario.h"
#include "runner/host/ksm.h"
#include "runner/selftests/backings/backings.h"

/* A sweep of larger RAM leaves pages out. */
#define MAX_VISITS 2048

#define PRIVATE_HUGETLB STORE_MEMFD, PAGES_HUGETLB, .shared = false
#define SHARED_HUGETLB STORE_MEMFD, PAGES_HUGETLB, .shared = true
#define HUGE_MEMFD STORE_MEMFD, PAGES_THP, .shared = true
#define SHARED_FILE STORE_FILE, PAGES_SMALL, .shared = true
#define ANONYMOUS STORE_ANON, PAGES_SMALL, .shared = false

static const struct backings_case {
	const char *name;
	int (*run)(struct rig *rig);
	struct memory_kind kind;
} cases[] = {
	{ "private_hugetlb", backings_protection, { PRIVATE_HUGETLB } },
	{ "shared_hugetlb", backings_protection, { SHARED_HUGETLB } },
	{ "huge_memfd", backings_protection, { HUGE_MEMFD } },
	{ "own_table", backings_own_table, { SHARED_HUGETLB } },
	{ "shared_table", backings_shared_table, { SHARED_HUGETLB } },
	{ "fork", backings_fork, { PRIVATE_HUGETLB } },
	{ "writeback", backings_writeback, { SHARED_FILE } },
	{ "ksm", backings_ksm, { ANONYMOUS } },
};

static const char *case_names[ARRAY_SIZE(cases) + 1];
static uint64_t chosen, size, hugetlb_size;
static const char *dir;

static const struct opt option_table[] = {
	{ "case", OPT_LIST, &chosen, "all", .help = "what to check",
	  .choices = case_names },
	{ "size", OPT_SIZE, &size, "4M", .help = "guest RAM", .min = 4 * MIB,
	  .max = GIB / 2 },
	{ "hugetlb-size", OPT_SIZE, &hugetlb_size, "2M",
	  .help = "of a hugetlb page; only the pool of 2M is grown",
	  .min = 64 * KIB, .max = GIB },
	{ "dir", OPT_TEXT, .text = &dir,
	  .help = "a folder on a disk, for writeback" },
	{},
};

/* Options are parsed before the scenario is called. */
static void __attribute__((constructor)) list_choices(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		case_names[i] = cases[i].name;
}

static uint64_t ram_size(const struct backings_case *test)
{
	if (test->kind.pages == PAGES_HUGETLB)
		return ALIGN_UP(size, hugetlb_size);
	return ALIGN_UP(size, MEMORY_HUGE_SIZE);
}

/* Returns NULL, or what the host lacks. */
static const char *prepare_host(const struct backings_case *test)
{
	uint64_t nr_copies = test->run == backings_fork ? 2 : 1;

	if (test->run == backings_ksm && !ksm_usable())
		return "no KSM";
	if (test->kind.pages == PAGES_HUGETLB)
		return ram_provide_hugetlb(nr_copies * ram_size(test),
					   hugetlb_size);
	return memory_enable(test->kind, dir, 0);
}

static int run_on_rig(const struct backings_case *test, struct rig *rig)
{
	int err;

	if (test->kind.pages == PAGES_HUGETLB)
		err = ram_use_hugetlb(rig, test->kind.shared, hugetlb_size);
	else
		err = memory_attach_file(&rig->ram, test->kind, dir);
	if (err)
		return err;
	rig->stride = ALIGN_UP(rig->ram.nr_pages, MAX_VISITS) / MAX_VISITS;

	err = test->run(rig);
	if (err)
		return err;
	rig_finish(rig);
	return 0;
}

static int run_case(const struct backings_case *test)
{
	struct rig_options options = { .size = ram_size(test), .nr_vcpus = 1 };
	const char *lacking = prepare_host(test);
	struct rig *rig;
	int err;

	record_begin_case("backings");
	record_text("case", test->name);
	record_u64("size", options.size);
	record_end();
	if (lacking) {
		record_skip(test->name, "%s", lacking);
		return 0;
	}

	err = rig_create(&rig, &options, BACKING_ANON);
	if (err)
		return err;
	err = run_on_rig(test, rig);
	rig_destroy(rig);
	return err;
}

static int run_backings(void)
{
	if (hugetlb_size & (hugetlb_size - 1))
		return misuse("--hugetlb-size: not a power of two");

	for_each_choice(i, chosen) {
		int err = run_case(&cases[i]);

		if (err)
			return err;
	}
	return 0;
}

HOST_WIDE_SCENARIO(
	backings,
	"check write protection of hugetlb, huge memfds, files and merged pages",
	option_table, run_backings, HOST_THP | HOST_HUGETLB | HOST_KSM);
