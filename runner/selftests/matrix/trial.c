// SPDX-License-Identifier: GPL-2.0-only
/* The steps that actions are made of, each checked against the model. */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "runner/harness/bitmap.h"
#include "runner/measure/debugfs.h"
#include "runner/selftests/matrix/matrix.h"

/* A sweep gives up while an invalidation, such as reclaim's, is open. */
#define MAX_SWEEP_TRIES 100

int trial_fail(struct trial *trial, const char *fmt, ...)
{
	va_list args;

	if (!atomic_exchange(&trial->failed, true)) {
		va_start(args, fmt);
		vsnprintf(trial->reason, sizeof(trial->reason), fmt, args);
		va_end(args);
	}
	return -EPROTO;
}

static int probe_fail(struct trial *trial, const struct probe *probe,
		      const char *what)
{
	return trial_fail(trial, "page %" PRIu64 ": %s", probe_page(probe),
			  what);
}

int trial_expect(struct trial *trial, const struct probe *probe,
		 const char *who, uint64_t got, uint64_t expected)
{
	if (got == expected)
		return 0;
	return trial_fail(trial,
			  "page %" PRIu64 ": %s sees %#" PRIx64
			  ", not %#" PRIx64,
			  probe_page(probe), who, got, expected);
}

void probe_set(struct probe *probe, uint64_t value)
{
	probe->value = value;
	if (probe->writes_through)
		probe->original = value;
}

void trial_allow(struct trial *trial, int prot)
{
	for_each_probe(probe, trial) {
		if (probe->in_range)
			probe->allowed = prot;
	}
}

/* A vCPU waits at @reported. Its whole granule is about to be opened. */
int trial_take_report(struct trial *trial, struct probe *reported)
{
	uint64_t granule = trial->memory.granule;

	if (reported->allowed & trial->access)
		return probe_fail(trial, reported,
				  "a permitted access was reported");

	trial->tally->reports++;
	for_each_probe(probe, trial) {
		if (probe->offset / granule != reported->offset / granule)
			continue;
		if (*probe_word(trial, probe) != probe->value)
			return probe_fail(
				trial, probe,
				"a write landed before it was reported");
		probe->allowed |= PROT_READ | trial->access;
	}
	return 0;
}

static uint64_t *clean_bitmap(struct trial *trial)
{
	struct bench *bench = trial->bench;

	return memset(bench->bitmap, 0, bitmap_bytes(bench->ram.nr_pages));
}

static int collect(struct trial *trial)
{
	const struct tracker *tracker = trial->action->tracker;
	uint64_t *bitmap = clean_bitmap(trial);

	if (tracker->collect)
		return tracker->collect(trial, bitmap);
	return 0;
}

static int expect_reported(struct trial *trial, struct probe *probe)
{
	if (probe->allowed & trial->access)
		return 0;
	if (trial->access == PROT_READ)
		return probe_fail(trial, probe, "a forbidden read succeeded");
	if (!bitmap_test(trial->bench->bitmap, probe_page(probe)))
		return probe_fail(trial, probe, "a write was not reported");
	probe->allowed |= PROT_WRITE;
	trial->tally->reports++;
	return 0;
}

int trial_check_reported(struct trial *trial, struct probe *probe)
{
	int err;

	err = collect(trial);
	if (err)
		return err;
	return expect_reported(trial, probe);
}

static int sweep(struct trial *trial, uint64_t *nr_entries)
{
	struct vm *vm = trial->bench->vm;
	struct checker_counts counts = {};
	uint64_t before = 0;
	int err = debugfs_read_field(vm, "stage2_check", "checked", &before);

	for (int i = 0; !err && i < MAX_SWEEP_TRIES; i++) {
		err = checker_sweep(vm, &counts);
		if (counts.checked > before)
			break;
	}
	if (err)
		return fail_errno(-err, "cannot run the checker");
	if (counts.violations)
		return trial_fail(trial,
				  "the checker found %" PRIu64 " violations",
				  counts.violations);
	if (counts.checked == before)
		return trial_fail(trial, "the checker checked no entries");

	if (trial->checked)
		trial->tally->entries_checked += before - trial->checked;
	trial->checked = counts.checked;
	*nr_entries = counts.checked - before;
	return 0;
}

int trial_inspect(struct trial *trial)
{
	struct tally *tally = trial->tally;
	uint64_t nr_entries = 0;
	int err;

	if (!trial->bench->has_checker)
		return 0;
	err = sweep(trial, &nr_entries);
	tally->entries_swept += nr_entries;
	if (nr_entries > trial->other_entries + tally->most_entries)
		tally->most_entries = nr_entries - trial->other_entries;
	return err;
}

/* Access every @step-th probe, leaving the values in the list. */
static int run_pass(struct trial *trial, int access, unsigned int step)
{
	struct bench *bench = trial->bench;
	struct probe_list *list = (void *)bench->list.hva;
	struct guest_cmd cmd = {
		.work = WORK_PROBE,
		.flags = access == PROT_WRITE ? PROBE_WRITE : 0,
		.gpa = GUEST_RAM + bench->ram.size,
	};
	int err;

	list->nr = 0;
	bench->generation++;
	for (unsigned int i = 0; i < trial->nr_probes; i += step, list->nr++) {
		uint64_t offset = trial->probes[i].offset;

		trial->pass[list->nr] = &trial->probes[i];
		list->gpas[list->nr] = GUEST_RAM + offset;
		list->values[list->nr] = page_stamp(offset, bench->generation);
	}
	trial->access = access;

	err = vcpu_run(&bench->vm->vcpus[0], &cmd);
	if (err)
		return err;
	if (trial->failed)
		return -EPROTO;
	if (access == PROT_WRITE) {
		err = collect(trial);
		if (err)
			return err;
	}
	for (unsigned int i = 0; i < list->nr; i++) {
		err = expect_reported(trial, trial->pass[i]);
		if (err)
			return err;
	}
	return 0;
}

int trial_read(struct trial *trial)
{
	const struct probe_list *list = (void *)trial->bench->list.hva;
	int err = run_pass(trial, PROT_READ, 1);

	if (err)
		return err;
	for (unsigned int i = 0; i < list->nr; i++) {
		err = trial_expect(trial, trial->pass[i], "the guest",
				   list->values[i], trial->pass[i]->value);
		trial->tally->reads++;
		if (err)
			return err;
	}
	return 0;
}

static int write_probes(struct trial *trial, unsigned int step)
{
	const struct probe_list *list = (void *)trial->bench->list.hva;
	int err = run_pass(trial, PROT_WRITE, step);

	if (err)
		return err;
	for (unsigned int i = 0; i < list->nr; i++) {
		struct probe *probe = trial->pass[i];

		probe_set(probe, list->values[i]);
		err = trial_expect(trial, probe, "the host",
				   *probe_word(trial, probe), probe->value);
		trial->tally->writes++;
		if (err)
			return err;
	}
	return 0;
}

static int fetch_log(struct trial *trial)
{
	struct bench *bench = trial->bench;

	return vm_get_dirty_log(bench->vm, bench->slot, bench->bitmap);
}

/*
 * With logging on, this leaves every other entry writable. The rest are
 * read-only for the log's sake alone, and KVM may make them writable again
 * without asking the host: that is the latent permission to be taken away.
 */
int trial_write(struct trial *trial)
{
	int err;

	if (!trial->logging) {
		err = write_probes(trial, 1);
		if (err)
			return err;
		return trial_inspect(trial);
	}

	err = fetch_log(trial);
	if (err)
		return err;
	err = write_probes(trial, 1);
	if (err)
		return err;
	err = fetch_log(trial);
	if (err)
		return err;
	for_each_probe(probe, trial) {
		if (!bitmap_test(trial->bench->bitmap, probe_page(probe)))
			return probe_fail(
				trial, probe,
				"a write is missing from the dirty log");
	}
	err = write_probes(trial, 2);
	if (err)
		return err;
	return trial_inspect(trial);
}

int trial_read_and_write(struct trial *trial)
{
	int err = trial_read(trial);

	if (err)
		return err;
	return trial_write(trial);
}

int trial_arm(struct trial *trial)
{
	int err;

	err = trial->action->tracker->arm(trial);
	if (err)
		return err;
	err = trial_inspect(trial);
	if (err)
		return err;
	err = collect(trial);
	if (err)
		return err;

	/* A page that counts as written already would prove nothing. */
	for_each_probe(probe, trial) {
		if (!(probe->allowed & PROT_WRITE) &&
		    bitmap_test(trial->bench->bitmap, probe_page(probe)))
			return probe_fail(trial, probe,
					  "still marked as written once armed");
	}
	return 0;
}

static void add_probe(struct trial *trial, uint64_t offset)
{
	if (offset >= trial->memory.size)
		return;
	for_each_probe(probe, trial) {
		if (probe->offset == offset + PROBE_BYTE)
			return;
	}
	trial->probes[trial->nr_probes++] = (struct probe){
		.offset = offset + PROBE_BYTE,
		.in_range = offset - trial->start < trial->size,
		.writes_through = trial->memory.kind.shared,
		.allowed = PROT_RW,
	};
}

static void add_edge(struct trial *trial, uint64_t offset)
{
	add_probe(trial, offset - host_page_size());
	add_probe(trial, offset);
}

static void lay_out(struct trial *trial, enum range_shape shape)
{
	uint64_t page = host_page_size(), granule = trial->memory.granule;
	uint64_t unit = trial->memory.size / NR_UNITS;
	uint64_t start = 0, end = trial->memory.size;

	if (shape == RANGE_STRADDLE) {
		start = unit / 2 + page;
		end -= unit / 2 + 3 * page;
	} else if (shape == RANGE_INNER) {
		start = unit + 3 * page;
		end = 2 * unit - 5 * page;
	}
	/* A hugetlb page cannot be protected in part: take the middle unit. */
	if (start % granule) {
		start = unit;
		end = 2 * unit;
	}
	trial->start = start;
	trial->size = end - start;

	/*
	 * The range comes first. Serving a write outside it could split the
	 * huge page, and so hide what was left behind inside.
	 */
	add_probe(trial, start);
	add_probe(trial, end - page);
	for (uint64_t i = 0; i <= NR_UNITS; i++)
		add_edge(trial, i * unit);
	add_edge(trial, start);
	add_edge(trial, end);
}

/* Map the memory with as many rights as its backing lets the guest keep. */
static int prime(struct trial *trial)
{
	struct bench *bench = trial->bench;
	bool copies = trial->source->copies;
	int err = trial_read(trial);

	if (err)
		return err;
	if (!copies) {
		err = write_probes(trial, 1);
		if (err)
			return err;
	}
	if (trial->logging) {
		err = vm_set_dirty_logging(bench->vm, bench->slot, true);
		if (err)
			return err;
		err = trial_read(trial);
		if (err)
			return err;
	}
	if (trial->logging && !copies)
		return trial_write(trial);
	return trial_inspect(trial);
}

static int set_up(struct trial *trial, enum range_shape shape)
{
	const struct tracker *tracker = trial->action->tracker;
	struct memory_kind kind = trial->source->kind;
	struct bench *bench = trial->bench;
	uint64_t size = bench->ram.size;
	int err;

	if (kind.pages == PAGES_SMALL || kind.pages == PAGES_MTHP)
		size = NR_UNITS * MEMORY_MTHP_PAGES * host_page_size();
	err = memory_map_at(&trial->memory, kind, bench->dir, bench->ram.hva,
			    size);
	if (err)
		return err;
	lay_out(trial, shape);

	err = source_open(trial);
	if (err)
		return err;
	if (bench->has_checker) {
		err = sweep(trial, &trial->other_entries);
		if (err)
			return err;
	}
	if (tracker->open) {
		err = tracker->open(trial);
		if (err)
			return err;
	}
	return prime(trial);
}

int trial_run(struct trial *trial, enum range_shape shape)
{
	struct bench *bench = trial->bench;
	int err;

	trial->uffd = -1;
	err = set_up(trial, shape);
	if (!err)
		err = trial->action->run(trial);
	if (!err)
		err = trial_read(trial);
	if (!err)
		err = check_witnesses(trial);

	tracker_close(trial);
	child_stop(&trial->child);
	child_stop(&trial->sharer);
	memory_free(&trial->twin);
	memory_free(&trial->memory);
	if (err)
		return err;

	/* riscv changes a slot's flags only while all its memory is writable. */
	err = memory_reset(&bench->ram);
	if (err)
		return err;
	if (trial->logging)
		return vm_set_dirty_logging(bench->vm, bench->slot, false);
	return 0;
}
