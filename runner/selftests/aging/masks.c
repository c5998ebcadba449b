// SPDX-License-Identifier: GPL-2.0-only
/*
 * Guests touch known pages of a 64-page word of host memory, through slots laid
 * out in awkward ways. Aging must name exactly those pages.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "runner/harness/aging_rig.h"
#include "runner/harness/record.h"
#include "runner/harness/scenario.h"
#include "runner/measure/debugfs.h"
#include "runner/selftests/aging/smm.h"
#include "runner/selftests/aging/used_pages.h"

#define MAX_VIEWS 3
#define NR_RANDOM_PATTERNS 3

/* A slot, as it relates to the word. */
struct view {
	int first; /* the page of the word at which it starts; may be negative */
	int nr_pages;
	int skew; /* pages from a stage-2 table's edge to the word's first */
	unsigned int vm;
	uint32_t flags;
	bool smm;
};

static const struct layout {
	const char *name;
	int offset; /* pages from a host table's edge to the word's first */
	struct view views[MAX_VIEWS];
} layouts[] = {
	{ "whole_word", 0, { { .nr_pages = 64 } } },
	{ "inside_a_slot", 7, { { .first = -40, .nr_pages = 150, .skew = 7 } } },
	{ "across_tables", 0, { { .first = -8, .nr_pages = 80, .skew = -21 } } },
	{ "slot_starts_mid_word", 0, { { .first = 13, .nr_pages = 90 } } },
	{ "slot_ends_mid_word", 0, { { .first = -30, .nr_pages = 71 } } },
	{ "slots_with_holes",
	  0,
	  { { .first = 3, .nr_pages = 17, .skew = 5 },
	    { .first = 29, .nr_pages = 1 },
	    { .first = 40, .nr_pages = 23, .skew = -50 } } },
	{ "aliased_slots",
	  0,
	  { { .nr_pages = 64 },
	    { .nr_pages = 64, .skew = 3 },
	    { .first = 22, .nr_pages = 60, .skew = -30 } } },
	{ "read_only_slot",
	  0,
	  { { .nr_pages = 64, .flags = KVM_MEM_READONLY } } },
	{ "logged_slot",
	  0,
	  { { .nr_pages = 64, .flags = KVM_MEM_LOG_DIRTY_PAGES } } },
	{ "two_vms",
	  0,
	  { { .nr_pages = 64 }, { .first = 9, .nr_pages = 64, .vm = 1 } } },
	{ "two_address_spaces",
	  0,
	  { { .nr_pages = 64 }, { .nr_pages = 64, .smm = true } } },
};

static uint64_t probes, seed;

static const struct opt option_table[] = {
	{ "probe", OPT_LIST, &probes, "all", .help = "how to ask the kernel",
	  .choices = probe_names },
	{ "seed", OPT_NUMBER, &seed, "1", .help = "of the random patterns" },
	{}
};

struct test {
	enum probe probe;
	struct subject subject;
	struct vm *vms[2];
	const struct layout *layout;
	char *word;
	char mistake[256]; /* the first */
};

#define for_each_view(name, layout)                                    \
	for (const struct view *(name) = (layout)->views;              \
	     (name) < (layout)->views + MAX_VIEWS && (name)->nr_pages; \
	     (name)++)

/* Where the guest sees a page of the word. Each view has tables of its own. */
static uint64_t view_gpa(const struct test *test, const struct view *view,
			 int page)
{
	return GUEST_RAM + (view - test->layout->views + 1) * GIB +
	       (int64_t)(view->skew + page) * host_page_size();
}

static bool view_has(const struct view *view, int page)
{
	return page >= view->first && page < view->first + view->nr_pages;
}

/* Adds the pages that the view has to @touched. */
static int touch(struct test *test, const struct view *view, uint64_t pattern,
		 uint64_t *touched)
{
	struct vm *vm = test->vms[view->vm];
	uint64_t value;
	int err = subject_flush_tlb(&test->subject, vm);

	if (err)
		return err;
	if (view->smm) {
		err = smm_enter(&vm->vcpus[0]);
		if (err)
			return err;
	}
	for (int page = 0; page < WORD_PAGES; page++) {
		uint64_t bit = 1ULL << page;

		if (!(pattern & bit) || !view_has(view, page))
			continue;
		err = vcpu_load(&vm->vcpus[0], view_gpa(test, view, page),
				&value);
		if (err)
			return err;
		*touched |= bit;
	}
	if (view->smm)
		return smm_leave(&vm->vcpus[0]);
	return 0;
}

static int age(struct test *test, uint64_t candidates, enum probe_action action,
	       uint64_t *young)
{
	return probe_age(test->probe, test->vms[0], test->word, candidates,
			 action, young);
}

static int expect(struct test *test, const char *step, uint64_t candidates,
		  enum probe_action action, uint64_t expected)
{
	uint64_t young;
	int err = age(test, candidates, action, &young);

	if (err)
		return err;
	if (young != expected && !*test->mistake)
		snprintf(test->mistake, sizeof(test->mistake),
			 "%s of %#" PRIx64 " found %#" PRIx64 ", not %#" PRIx64,
			 step, candidates, young, expected);
	return 0;
}

/* The pattern is rotated for each view, so that they partly overlap. */
static int try_pattern(struct test *test, uint64_t pattern)
{
	uint64_t some = mix64(pattern >> 1) | 1, touched = 0;
	int err;

	for_each_view(view, test->layout) {
		err = touch(test, view, pattern, &touched);
		if (err)
			return err;
		pattern = pattern << 5 | pattern >> 59;
	}
	err = expect(test, "a test", ALL_PAGES, PROBE_TEST, touched);
	if (err)
		return err;
	err = expect(test, "a second test", some, PROBE_TEST, touched & some);
	if (err)
		return err;
	err = expect(test, "a partial clear", some, PROBE_CLEAR,
		     touched & some);
	if (err)
		return err;
	err = expect(test, "the next clear", ALL_PAGES, PROBE_CLEAR,
		     touched & ~some);
	if (err)
		return err;
	return expect(test, "the last test", ALL_PAGES, PROBE_TEST, 0);
}

static int try_patterns(struct test *test)
{
	uint64_t ignored = 0;
	int err;

	/* Map it all, so that an old page is old, not merely absent. */
	for_each_view(view, test->layout) {
		err = touch(test, view, ALL_PAGES, &ignored);
		if (err)
			return err;
	}
	err = age(test, ALL_PAGES, PROBE_CLEAR, &ignored);
	if (err)
		return err;

	err = try_pattern(test, 1 | 1ULL << 63);
	if (err)
		return err;
	err = try_pattern(test, ALL_PAGES);
	if (err)
		return err;
	for (int i = 0; i < NR_RANDOM_PATTERNS; i++) {
		err = try_pattern(test, mix64(seed + i) & mix64(~seed - i));
		if (err)
			return err;
	}
	return 0;
}

static int add_view(struct test *test, const struct view *view)
{
	int64_t page_size = (int64_t)host_page_size();
	struct vm **vm = &test->vms[view->vm];
	int ret;

	if (!*vm) {
		ret = subject_create_vm(&test->subject, vm, 1);
		if (ret)
			return ret;
	}
	ret = vm_add_slot(*vm, view_gpa(test, view, view->first),
			  test->word + view->first * page_size,
			  view->nr_pages * page_size, view->flags);
	if (ret < 0)
		return ret;
	if (view->smm)
		return smm_copy_slots(*vm);
	return 0;
}

static const char *layout_lack(const struct test *test)
{
	for_each_view(view, test->layout) {
		if (view->smm && !smm_supported(test->vms[0]))
			return "a VM has only one address space here";
		if ((view->flags & KVM_MEM_READONLY) &&
		    ioctl(test->vms[0]->fd, KVM_CHECK_EXTENSION,
			  KVM_CAP_READONLY_MEM) <= 0)
			return "KVM has no read-only slots here";
	}
	return NULL;
}

static int run_layout(struct test *test)
{
	const char *lack = layout_lack(test);
	int err;

	if (lack) {
		record_skip(test->layout->name, "%s", lack);
		return 0;
	}
	test->word = test->subject.rig->ram.hva + 2 * host_huge_page_size() +
		     test->layout->offset * host_page_size();
	for_each_view(view, test->layout) {
		err = add_view(test, view);
		if (err)
			return err;
	}
	err = try_patterns(test);
	if (err)
		return err;
	record_check(test->layout->name, !*test->mistake, "%s", test->mistake);
	return 0;
}

/* With the first page of RAM mapped: whether the rest of its THP is too. */
static int is_mapped_huge(struct vm *vm, bool *huge)
{
	uint64_t last = GUEST_RAM + host_huge_page_size() - host_page_size();
	uint64_t before, after, value;
	int err;

	err = debugfs_read_field(vm, "stage2_stats", "stage2_faults", &before);
	if (!err)
		err = vcpu_load(&vm->vcpus[0], last, &value);
	if (!err)
		err = debugfs_read_field(vm, "stage2_stats", "stage2_faults",
					 &after);
	if (err)
		return fail_errno(-err, "cannot count the guest's faults");
	*huge = after == before;
	return 0;
}

/*
 * The word has 20 pages of one huge entry, and then pages that are not mapped.
 * The entry also covers pages outside the word, so a clear must leave it young.
 */
static int run_huge(struct test *test)
{
	const struct memory *ram = &test->subject.rig->ram;
	uint64_t value, huge = host_huge_page_size(), under = (1ULL << 20) - 1;
	uint64_t some = mix64(seed) | 1;
	bool mapped_huge = true;
	int ret = vm_add_slot(test->vms[0], GUEST_RAM, ram->hva, ram->size, 0);

	if (ret < 0)
		return ret;
	test->word = ram->hva + huge - 20 * host_page_size();
	ret = vcpu_load(&test->vms[0]->vcpus[0], GUEST_RAM, &value);
	if (ret)
		return ret;
	ret = expect(test, "a test", ALL_PAGES, PROBE_TEST, under);
	if (!ret && *test->mistake)
		ret = is_mapped_huge(test->vms[0], &mapped_huge);
	if (ret)
		return ret;
	if (!mapped_huge) {
		record_skip("huge_entry", "KVM maps a THP in small pages here");
		return 0;
	}
	ret = expect(test, "a partial clear", some, PROBE_CLEAR, under & some);
	if (ret)
		return ret;
	ret = expect(test, "the next clear", ALL_PAGES, PROBE_CLEAR, under);
	if (ret)
		return ret;

	/* Now the word starts 12 pages before a second huge entry. */
	test->word = ram->hva + 3 * huge - 12 * host_page_size();
	under = ALL_PAGES;
	if (huge / host_page_size() < WORD_PAGES)
		under = (1ULL << (huge / host_page_size())) - 1;
	ret = vcpu_load(&test->vms[0]->vcpus[0], GUEST_RAM + 3 * huge, &value);
	if (ret)
		return ret;
	ret = expect(test, "a later test", some, PROBE_TEST,
		     (under << 12) & some);
	if (ret)
		return ret;
	record_check("huge_entry", !*test->mistake, "%s", test->mistake);
	return 0;
}

/* Returns 1 if the probe is missing. */
static int run_subject(struct test *test)
{
	const char *lack;
	int err = subject_create_vm(&test->subject, &test->vms[0], 1);

	if (err)
		return err;
	lack = probe_lack(test->probe, test->vms[0]);
	if (lack) {
		record_skip("masks", "%s", lack);
		return 1;
	}
	err = subject_fill(&test->subject);
	if (err)
		return err;
	if (test->layout)
		return run_layout(test);
	return run_huge(test);
}

/* Returns as run_subject() does. A NULL @layout is the huge entry. */
static int run_test(enum probe probe, const struct layout *layout)
{
	enum backing_type type = layout ? BACKING_ANON : BACKING_THP;
	struct test test = { .probe = probe, .layout = layout };
	int ret =
		subject_create(&test.subject, type, 6 * host_huge_page_size());

	if (!ret)
		ret = run_subject(&test);
	vm_destroy(test.vms[1]);
	vm_destroy(test.vms[0]);
	subject_destroy(&test.subject);
	return ret;
}

static int run_masks(void)
{
	for_each_choice(probe, probes) {
		int ret = 0;

		record_begin_case("aging_masks");
		record_text("probe", probe_names[probe]);
		record_u64("seed", seed);
		record_end();

		for (size_t i = 0; !ret && i < ARRAY_SIZE(layouts); i++)
			ret = run_test(probe, &layouts[i]);
		/* A huge page has a single idle flag. */
		if (!ret && probe == PROBE_BATCH)
			ret = run_test(probe, NULL);
		if (ret < 0)
			return ret;
	}
	return 0;
}

SCENARIO(aging_masks,
	 "check that aging reports exactly the pages a guest touched",
	 option_table, run_masks);
