// SPDX-License-Identifier: GPL-2.0-only
/* QEMU's background snapshot, of a guest that runs stress-ng and the probe. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runner/harness/compat.h"
#include "runner/host/hugetlb.h"
#include "runner/host/knob.h"
#include "runner/host/numa.h"
#include "workloads/driver/vm_counts.h"
#include "workloads/driver/workload.h"
#include "workloads/driver/written.h"

#define CONTROL_SECONDS 1
#define HUGE_BYTES (2 * MIB)

enum {
	READ64,
	RAND_SET,
	WRITE64
};

static const char *const method_names[] = { "read64", "rand-set", "write64",
					    NULL };
static const char *const ram_names[] = { "anon", "thp", "memfd", "hugetlb",
					 NULL };

static uint64_t methods, backings;

static const struct opt options[] = { { .name = "backing",
					.type = OPT_LIST,
					.value = &backings,
					.preset = "anon,thp,memfd",
					.choices = ram_names,
					.help = "what backs guest RAM" },
				      { .name = "method",
					.type = OPT_LIST,
					.value = &methods,
					.preset = "all",
					.choices = method_names,
					.help = "stress-ng's --vm-method" },
				      GUEST_OPTIONS,
				      DAMAGE_OPTION,
				      {} };

struct measure {
	struct vm_counts counts;
	struct written written;
	struct hist probe;
	uint64_t elapsed_ns;
};

/* From the snapshot's end until stress-ng has written all its memory again. */
struct rewrite {
	struct vm_counts counts;
	uint64_t elapsed_ns;
};

/* A snapshot leaves the huge pages split, so join them for the next one. */
static int make_huge(struct qemu *qemu)
{
	uint64_t huge = 0;
	char path[64], *ram;
	int err = qemu_find_ram(qemu, &ram);

	if (err)
		return err;
	for (uint64_t at = 0; at < guest.size; at += HUGE_BYTES)
		syscall(SYS_process_madvise, qemu->child.pidfd,
			&(struct iovec){ ram + at, HUGE_BYTES }, 1,
			MADV_COLLAPSE, 0);

	snprintf(path, sizeof(path), "/proc/%d/smaps_rollup", qemu->child.pid);
	knob_read_field(path, "AnonHugePages", &huge);
	if (huge < guest.size)
		return fail(ENOMEM,
			    "only %" PRIu64 " MiB of RAM got huge pages",
			    (uint64_t)(huge / MIB));
	return 0;
}

static int collect_probe(struct qemu *qemu, struct hist *hist)
{
	int err = guest_command(qemu, "probe-stop print");
	char *text = strstr(qemu->said, "probe ");

	if (err)
		return err;
	if (!text)
		return fail(EIO, "the probe printed nothing");
	hist->max = strtoull(text + strlen("probe "), &text, 10);
	while (*text == ' ') {
		uint64_t bucket = strtoull(text, &text, 10);

		if (*text != ':' || bucket >= HIST_BUCKETS)
			break;
		hist->buckets[bucket] = strtoull(text + 1, &text, 10);
		hist->count += hist->buckets[bucket];
	}
	if (*text != '\n')
		return fail(EIO, "the probe's output is garbled");
	return 0;
}

static void record_measure(const char *phase, const struct measure *measure)
{
	double seconds = (double)measure->elapsed_ns / NSEC_PER_SEC;

	record_begin_sample(phase, 0);
	record_u64("elapsed_ns", measure->elapsed_ns);
	record_u64("probe_reads", measure->probe.count);
	record_percentiles(&measure->probe, 1);
	record_number("faults_per_s", measure->counts.faults / seconds);
	record_number("tlb_flushes_per_s",
		      measure->counts.tlb_flushes / seconds);
	if (measure->written.seen) {
		const struct written *written = &measure->written;
		double excess = measure->counts.faults - written->pages;

		record_u64("write_faults", written->write_faults);
		record_u64("pages_write_faulted", written->pages_faulted);
		record_u64("pages_changed", written->pages_changed);
		record_u64("pages_written", written->pages);
		/* One fault can map many pages, and the host writes some. */
		record_number("excess_faults", excess < 0 ? 0 : excess);
	}
	vm_counts_record(&measure->counts);
	record_end();
	record_latency(phase, &measure->probe, 1);
}

static void record_rewrite(const struct rewrite *rewrite,
			   const struct measure *snapshot)
{
	record_begin_sample("rewrite", 0);
	record_u64("elapsed_ns", rewrite->elapsed_ns);
	vm_counts_record(&rewrite->counts);
	record_end();

	record_begin_sample("whole", 0);
	record_u64("elapsed_ns", snapshot->elapsed_ns + rewrite->elapsed_ns);
	record_number("faults",
		      snapshot->counts.faults + rewrite->counts.faults);
	record_end();
}

static int measure_control(struct qemu *qemu)
{
	struct measure control = {};
	uint64_t start;
	int err;

	err = guest_command(qemu, "probe-start");
	if (err)
		return err;
	err = vm_counts_begin(&control.counts, qemu->child.pid);
	if (err)
		return err;
	start = now_ns();
	sleep(CONTROL_SECONDS);
	control.elapsed_ns = now_ns() - start;
	vm_counts_end(&control.counts);
	err = collect_probe(qemu, &control.probe);
	if (err)
		return err;
	record_measure("control", &control);
	return 0;
}

/* Leaves the guest paused, so that its RAM is as the counts found it. */
static int take_snapshot(struct qemu *qemu, struct measure *measure)
{
	uint64_t start;
	int err;

	err = vm_counts_begin(&measure->counts, qemu->child.pid);
	if (err)
		return err;
	err = written_start(&measure->written, qemu, guest.size);
	if (err)
		return err;

	start = now_ns();
	err = qemu_save(qemu, guest.stream_fd);
	if (err)
		return err;
	measure->elapsed_ns = now_ns() - start;

	err = qemu_set_running(qemu, false);
	if (err)
		return err;
	vm_counts_end(&measure->counts);
	return written_stop(&measure->written);
}

/* Of the three methods, only rand-set checks what it wrote. */
static int verify_restored(struct qemu *restored, unsigned int method)
{
	int err;

	err = qemu_set_running(restored, true);
	if (err)
		return err;
	err = guest_command(restored, "probe-stop");
	if (err)
		return err;
	if (method == RAND_SET && damage) {
		err = guest_command(restored, "damage-workers");
		if (err)
			return err;
	}
	if (method == RAND_SET) {
		err = guest_command(restored, "await-check");
		if (err)
			return err;
	}
	return workload_stop_guest(restored);
}

static int restore(struct qemu *qemu, unsigned int method,
		   struct written *written)
{
	struct qemu_config config = {
		.size = guest.size,
		.vcpus = guest.vcpus,
		.ram = RAM_THP,
		.incoming = true,
		.stream_fd = guest.stream_fd,
	};
	struct qemu *restored;
	int err, verdict;

	err = qemu_start(&restored, &config);
	if (!err)
		err = qemu_load(restored, guest.stream_fd);
	if (!err)
		err = written_compare(written, qemu, restored);
	/* A guest that does not verify fails the check, but the run goes on. */
	verdict = err;
	if (!err)
		verdict = verify_restored(restored, method);
	workload_verdict("restored", verdict, "the restored guest");
	qemu_destroy(restored);
	return err;
}

/* Resumes the guest. The probe is paused, as it times the snapshot alone. */
static int measure_rewrite(struct qemu *qemu, struct rewrite *rewrite)
{
	uint64_t start;
	int err;

	err = vm_counts_begin(&rewrite->counts, qemu->child.pid);
	if (err)
		return err;
	start = now_ns();
	err = qemu_set_running(qemu, true);
	if (err)
		return err;
	err = guest_command(qemu, "probe-pause");
	if (err)
		return err;
	err = guest_command(qemu, "await-pass");
	if (err)
		return err;
	rewrite->elapsed_ns = now_ns() - start;
	vm_counts_end(&rewrite->counts);
	return 0;
}

static int measure_method(struct qemu *qemu, unsigned int method,
			  struct measure *measure, struct rewrite *rewrite)
{
	int err;

	if (guest.ram == RAM_THP) {
		err = make_huge(qemu);
		if (err)
			return err;
	}
	err = stress_start(qemu, method_names[method], guest.size / 2);
	if (err)
		return err;
	err = measure_control(qemu);
	if (err)
		return err;

	err = guest_command(qemu, "probe-start");
	if (err)
		return err;
	err = take_snapshot(qemu, measure);
	if (err)
		return err;
	err = restore(qemu, method, &measure->written);
	if (err)
		return err;
	if (method == READ64)
		err = qemu_set_running(qemu, true);
	else
		err = measure_rewrite(qemu, rewrite);
	if (err)
		return err;
	return collect_probe(qemu, &measure->probe);
}

static int run_method(struct qemu *qemu, unsigned int method)
{
	struct measure measure = {};
	struct rewrite rewrite = {};
	int err;

	workload_begin_case("snapshot");
	record_text("backing", ram_names[guest.ram]);
	record_text("method", method_names[method]);
	record_end();
	record_source("faults", "counter");
	record_source("tlb_flushes", "counter");
	record_source("write_faults", "tracepoint");

	if (ftruncate(guest.stream_fd, 0))
		return fail_errno(errno, "cannot empty the snapshot");
	err = measure_method(qemu, method, &measure, &rewrite);
	if (!err) {
		record_measure("snapshot", &measure);
		if (method != READ64)
			record_rewrite(&rewrite, &measure);
		workload_verdict("original", workload_stop_guest(qemu),
				 "the guest that went on");
	}
	written_destroy(&measure.written);
	return err;
}

static int run_backing(void)
{
	struct qemu *qemu;
	int err;

	err = qemu_start(&qemu, &guest);
	if (!err)
		err = qemu_enable(qemu, "background-snapshot");
	for_each_choice(method, methods) {
		if (err)
			break;
		err = run_method(qemu, method);
	}
	qemu_destroy(qemu);
	return err;
}

static int run(void)
{
	int err;

	if (!workload_is_x86("snapshot"))
		return 0;
	err = workload_check_host();
	if (err)
		return err;
	if (is_chosen(backings, RAM_HUGETLB)) {
		err = hugetlb_check_available(guest.size);
		if (err)
			return err;
	}
	/* QEMU inherits this, so nothing changes for the rest of the host. */
	numa_exempt_process();

	guest.prealloc = true;
	guest.stream_fd = memfd_create("snapshot", MFD_CLOEXEC);
	if (guest.stream_fd < 0)
		return fail_errno(errno, "cannot make a file for the snapshot");
	for_each_choice(ram, backings) {
		guest.ram = ram;
		err = run_backing();
		if (err)
			break;
	}
	close(guest.stream_fd);
	return err;
}

SCENARIO(snapshot, "QEMU's background snapshot under stress-ng", options, run);
