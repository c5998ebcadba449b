// SPDX-License-Identifier: GPL-2.0-only
/*
 * QEMU starts a guest from a saved RAM file, which it maps privately, and the
 * guest verifies its memory. QEMU's manual calls this VM templating.
 */
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runner/host/numa.h"
#include "workloads/driver/vm_counts.h"
#include "workloads/driver/workload.h"

#define PAGE_BYTES 4096

static const struct opt options[] = { GUEST_OPTIONS, DAMAGE_OPTION, {} };

static uint64_t ledger_bytes(void)
{
	return guest.size / 2;
}

/* Both sides need this, so that the stream holds all the state but RAM. */
static int start_qemu(struct qemu **qemup)
{
	int err = qemu_start(qemup, &guest);

	if (err)
		return err;
	return qemu_enable(*qemup, "x-ignore-shared");
}

/* Preallocation leaves the file without holes, as a saved one would be. */
static int save_guest(void)
{
	struct qemu *qemu;
	int err;

	guest.ram = RAM_SHARED_FILE;
	guest.prealloc = true;
	err = start_qemu(&qemu);
	if (!err)
		err = guest_command(qemu, "ledger-fill %" PRIu64,
				    ledger_bytes());
	if (!err && damage)
		err = guest_command(qemu, "ledger-damage");
	if (!err)
		err = qemu_set_running(qemu, false);
	if (!err)
		err = qemu_save(qemu, guest.stream_fd);
	qemu_destroy(qemu);
	return err;
}

/* @start is when QEMU was started. */
static int measure(struct qemu *qemu, uint64_t start)
{
	uint64_t pages = ledger_bytes() / PAGE_BYTES, resumed, done;
	struct vm_counts counts;
	int err, verdict;

	err = qemu_load(qemu, guest.stream_fd);
	if (err)
		return err;
	err = vm_counts_begin(&counts, qemu->child.pid);
	if (err)
		return err;
	resumed = now_ns();
	err = qemu_set_running(qemu, true);
	if (err)
		return err;
	verdict = guest_command(qemu, "ledger-verify");
	done = now_ns();
	vm_counts_end(&counts);

	if (!verdict)
		verdict = guest_command(qemu, "check-kernel");
	workload_verdict("data", verdict, "the restored guest");
	if (verdict)
		return 0;

	record_begin_sample("whole", 0);
	record_u64("elapsed_ns", done - start);
	record_u64("running_ns", done - resumed);
	record_u64("pages_verified", pages);
	record_number("faults_per_page", counts.faults / (double)pages);
	vm_counts_record(&counts);
	record_end();
	return 0;
}

static int restore_guest(void)
{
	uint64_t start = now_ns();
	struct qemu *qemu;
	int err;

	guest.ram = RAM_PRIVATE_FILE;
	guest.prealloc = false;
	guest.incoming = true;
	err = start_qemu(&qemu);
	if (!err)
		err = measure(qemu, start);
	qemu_destroy(qemu);
	return err;
}

static int run(void)
{
	int err;

	if (!workload_is_x86("restore"))
		return 0;
	err = workload_check_host();
	if (err)
		return err;
	/* QEMU inherits this, so nothing changes for the rest of the host. */
	numa_exempt_process();

	workload_begin_case("restore");
	/* This tells it from the runner's scenario of the same name. */
	record_text("vmm", "qemu");
	record_end();
	record_source("faults", "counter");
	record_source("tlb_flushes", "counter");

	/* The files are in memory, so that no disk has a part in the time. */
	guest.stream_fd = memfd_create("state", MFD_CLOEXEC);
	guest.ram_fd = memfd_create("ram", MFD_CLOEXEC);
	if (guest.stream_fd < 0 || guest.ram_fd < 0)
		err = fail_errno(errno, "cannot make a file for the guest");
	if (!err)
		err = save_guest();
	if (!err)
		err = restore_guest();
	close(guest.ram_fd);
	close(guest.stream_fd);
	return err;
}

SCENARIO(restore, "QEMU's restore from a privately mapped RAM file", options,
	 run);
