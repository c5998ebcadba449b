// SPDX-License-Identifier: GPL-2.0-only
/*
 * A background snapshot, as QEMU takes it: pause the guest, write-protect its
 * RAM with userfaultfd, let it go on, then save and release page by page.
 *
 * Each repeat does it twice. Step by step, with guest and host taking turns,
 * every fault has one cause. Live, they race as they would in production.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/bench/headline.h"
#include "runner/harness/bitmap.h"
#include "runner/harness/record.h"
#include "runner/harness/rig.h"
#include "runner/harness/scenario.h"
#include "runner/host/knob.h"
#include "runner/host/uffd.h"

#define CLEAR_REFS_PEAK_RSS "5"

/* PART_RELEASE continues where PART_PROTECT ends, and so includes it. */
enum part {
	PART_UNPROTECT,
	PART_PROTECT,
	PART_RELEASE,
	PART_LIVE
};

static const char *const part_names[] = {
	[PART_UNPROTECT] = "unprotect",
	[PART_PROTECT] = "protect",
	[PART_RELEASE] = "release",
	[PART_LIVE] = "live",
	NULL,
};

static struct rig_options options;
static uint64_t accesses, chunk_size, parts;

static const struct opt option_table[] = {
	RIG_OPTIONS(&options),
	RIG_NESTED_OPTION(&options),
	RIG_ACCESS_OPTION(&accesses),
	{ "chunk", OPT_SIZE, &chunk_size, "4K", .min = 1, .max = GIB,
	  .help = "saved and released at once, in whole pages" },
	{ "parts", OPT_LIST, &parts, "all", .help = "what to measure",
	  .choices = part_names },
	{}
};

struct snapshot {
	struct rig *rig;
	uint32_t access;
	int uffd;
	uint64_t chunk_size;
	uint64_t nr_chunks;
	uint64_t *released; /* a bit for each chunk */
	uint64_t *copy; /* one page: the copy is verified, not kept */
	uint32_t generation; /* of every page at the moment of protection */
	uint64_t wrong_bytes; /* in the copy being saved */
	uint64_t wrong_bytes_ever;
	uint64_t blocked_writes;
};

static bool wanted(enum part part)
{
	return is_chosen(parts, part);
}

/* Leave RAM writable, mapped for the guest, and in the pages asked for. */
static int prepare_ram(struct snapshot *snap)
{
	struct rig *rig = snap->rig;
	int err;

	if (snap->uffd >= 0 && rig->backing != BACKING_THP)
		return rig_sweep(rig, SWEEP_WRITE);

	if (snap->uffd >= 0) {
		/* The last snapshot split the huge pages. */
		close(snap->uffd);
		snap->uffd = -1;
		err = memory_reset(&rig->ram);
		if (err)
			return err;
	}
	err = rig_populate(rig);
	if (err)
		return err;
	memory_forbid_collapse(&rig->ram);
	snap->uffd = uffd_open_for(&rig->ram, 0);
	if (snap->uffd < 0)
		return snap->uffd;
	return 0;
}

static int protect_ram(struct snapshot *snap)
{
	return uffd_protect(snap->uffd, snap->rig->ram.hva,
			    snap->rig->ram.size);
}

static int unprotect_ram(struct snapshot *snap)
{
	return uffd_unprotect(snap->uffd, snap->rig->ram.hva,
			      snap->rig->ram.size);
}

static void begin_copy(struct snapshot *snap)
{
	memset(snap->released, 0, bitmap_bytes(snap->nr_chunks));
	snap->generation = snap->rig->generation;
	snap->wrong_bytes = 0;
	snap->blocked_writes = 0;
}

static int save_chunk(struct snapshot *snap, uint64_t chunk)
{
	const struct memory *ram = &snap->rig->ram;
	uint64_t page_size = host_page_size();
	uint64_t start = chunk * snap->chunk_size;
	uint64_t end = start + snap->chunk_size;

	if (bitmap_test(snap->released, chunk))
		return 0;
	bitmap_set(snap->released, chunk);

	if (end > ram->size)
		end = ram->size;
	for (uint64_t at = start; at < end; at += page_size) {
		uint64_t wrong;

		memcpy(snap->copy, ram->hva + at, page_size);
		wrong = page_check(snap->copy, page_size, at / page_size,
				   snap->generation);
		snap->wrong_bytes += wrong;
		snap->wrong_bytes_ever += wrong;
	}
	return uffd_unprotect(snap->uffd, ram->hva + start, end - start);
}

/* A page that the guest waits for jumps the queue. Returns 1 if one did. */
static int serve_blocked_write(struct snapshot *snap, int timeout_ms)
{
	char *hva;
	int ret = uffd_next_fault(snap->uffd, timeout_ms, &hva);

	if (ret <= 0)
		return ret;
	snap->blocked_writes++;
	ret = save_chunk(snap, (hva - snap->rig->ram.hva) / snap->chunk_size);
	if (ret)
		return ret;
	return 1;
}

static int save_all(struct snapshot *snap)
{
	int ret = 0;

	for (uint64_t chunk = 0; chunk < snap->nr_chunks; chunk++) {
		do {
			ret = serve_blocked_write(snap, 0);
		} while (ret > 0);
		if (ret)
			return ret;
		ret = save_chunk(snap, chunk);
		if (ret)
			return ret;
	}
	return 0;
}

/* Unprotecting what was never protected should cost the guest nothing. */
static int run_needless_unprotect(struct snapshot *snap)
{
	struct rig *rig = snap->rig;
	struct phase phase;
	int err;

	phase_begin(rig, &phase, "unprotect_writable");
	err = unprotect_ram(snap);
	if (err)
		return err;
	rig_sample_host(rig, &phase, 1);
	return rig_sample_sweep(rig, "write_after_unprotect", SWEEP_WRITE);
}

static int run_step_by_step(struct snapshot *snap)
{
	struct rig *rig = snap->rig;
	struct phase whole, phase;
	int err;

	begin_copy(snap);
	phase_begin(rig, &whole, "whole");
	phase_begin(rig, &phase, "protect");
	err = protect_ram(snap);
	if (err)
		return err;
	rig_sample_host(rig, &phase, 1);
	err = rig_sample_sweep(rig, "after_protect", SWEEP_READ);
	if (err)
		return err;
	if (!wanted(PART_RELEASE))
		return unprotect_ram(snap);

	phase_begin(rig, &phase, "release");
	err = save_all(snap);
	if (err)
		return err;
	rig_sample_host(rig, &phase, snap->nr_chunks);
	err = rig_sample_sweep(rig, "after_release", snap->access);
	if (err)
		return err;

	phase_end(&whole);
	record_begin_sample(whole.name, rig->repeat);
	rig_record_counts(rig, &whole);
	record_u64("wrong_bytes", snap->wrong_bytes);
	record_end();
	return 0;
}

/*
 * Let the guest go first, so that a write which gets past the protection is
 * certain to spoil the copy.
 */
static int await_first_access(struct snapshot *snap)
{
	struct vcpu *vcpu = &snap->rig->vm->vcpus[0];
	int ret = 0;

	while (!ret && !vcpu_progress(vcpu) && vcpu_is_busy(vcpu))
		ret = serve_blocked_write(snap, 1);
	if (ret < 0)
		return ret;
	return 0;
}

static int run_live(struct snapshot *snap)
{
	struct rig *rig = snap->rig;
	struct vm_result during;
	struct phase phase;
	uint64_t save_ns;
	int err;

	begin_copy(snap);
	phase_begin(rig, &phase, "live");
	err = protect_ram(snap);
	if (err)
		return err;
	rig_start_sweep(rig, snap->access | SWEEP_TIMED | SWEEP_LOOP);
	err = await_first_access(snap);
	if (err)
		return err;
	err = save_all(snap);
	if (err)
		return err;
	save_ns = now_ns() - phase.start_ns;
	vm_stop(rig->vm);
	err = rig_wait(rig);
	if (err)
		return err;

	/* Count the faults that the last releases left for the guest to take. */
	during = rig->result;
	err = rig_sweep(rig, snap->access);
	if (err)
		return err;
	phase_end(&phase);
	during.wrong_bytes += rig->result.wrong_bytes + snap->wrong_bytes;
	rig->result = during;

	record_begin_sample(phase.name, rig->repeat);
	rig_record_counts(rig, &phase);
	rig_record_guest(rig, &phase);
	record_u64("blocked_writes", snap->blocked_writes);
	record_u64("elapsed_ns", save_ns);
	record_end();
	return 0;
}

static int run_repeat(struct snapshot *snap)
{
	bool by_steps = wanted(PART_PROTECT) || wanted(PART_RELEASE);
	int err;

	err = prepare_ram(snap);
	if (err)
		return err;
	err = rig_sample_sweep(snap->rig, "control", snap->access);
	if (err)
		return err;
	if (wanted(PART_UNPROTECT)) {
		err = run_needless_unprotect(snap);
		if (err)
			return err;
	}
	if (by_steps) {
		err = run_step_by_step(snap);
		if (err)
			return err;
	}

	if (!wanted(PART_LIVE))
		return 0;
	if (by_steps) {
		err = prepare_ram(snap);
		if (err)
			return err;
	}
	return run_live(snap);
}

/* The most memory that the runner has held beyond guest RAM. */
static void sample_footprint(const struct memory *ram)
{
	uint64_t peak;
	double extra;

	if (knob_read_field("/proc/self/status", "VmHWM", &peak))
		return;
	extra = (double)peak;
	/* The resident set leaves hugetlb pages out. */
	if (ram->kind.pages != PAGES_HUGETLB)
		extra -= (double)ram->size;

	record_begin_sample("footprint", 0);
	record_number("extra_bytes", extra);
	record_end();
}

static int run_repeats(struct snapshot *snap)
{
	struct rig *rig = snap->rig;
	int err;

	while (headline_may_repeat(rig->repeat, options.nr_repeats)) {
		err = run_repeat(snap);
		if (err)
			return err;
		rig_end_repeat(rig);
	}
	err = rig_sweep(rig, SWEEP_READ | SWEEP_BODY);
	if (err)
		return err;

	sample_footprint(&rig->ram);
	rig_finish(rig);
	if (wanted(PART_RELEASE) || wanted(PART_LIVE))
		record_check("copy_equals_memory_at_protection",
			     !snap->wrong_bytes_ever,
			     "%" PRIu64 " bytes differ",
			     snap->wrong_bytes_ever);
	return 0;
}

static int run_case(struct rig *rig, unsigned int access)
{
	struct snapshot snap = {
		.rig = rig,
		.access = rig_access_flags[access],
		.uffd = -1,
		.chunk_size = ALIGN_UP(chunk_size, rig->ram.granule),
	};
	int err;

	rig_begin_case(rig, "snapshot");
	record_text("access", rig_access_names[access]);
	record_u64("chunk", snap.chunk_size);
	headline_record_part();
	rig_end_case(rig);

	knob_write("/proc/self/clear_refs", CLEAR_REFS_PEAK_RSS);
	snap.nr_chunks =
		(rig->ram.size + snap.chunk_size - 1) / snap.chunk_size;
	snap.released = malloc(bitmap_bytes(snap.nr_chunks));
	snap.copy = malloc(host_page_size());
	if (snap.released && snap.copy)
		err = run_repeats(&snap);
	else
		err = fail_errno(ENOMEM, "cannot set up the snapshot");

	if (snap.uffd >= 0)
		close(snap.uffd);
	free(snap.released);
	free(snap.copy);
	return err;
}

static int run_snapshot(void)
{
	return rig_run_cases(&options, accesses, run_case);
}

SCENARIO(snapshot,
	 "write-protect guest RAM, then save and release it page by page",
	 option_table, run_snapshot);
