// SPDX-License-Identifier: GPL-2.0-only
/* Live migration, while the balloon, KSM and NUMA balancing are at work. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "runner/harness/undo.h"
#include "runner/host/knob.h"
#include "runner/host/ksm.h"
#include "runner/host/numa.h"
#include "workloads/driver/vm_counts.h"
#include "workloads/driver/workload.h"

#define SOCKET_DIR JOURNAL_DIR "/migration"
#define SOCKET SOCKET_DIR "/socket"
#define BALLOON_MS 250
#define DOWNTIME_MS 1000

static const struct opt options[] = { GUEST_OPTIONS, DAMAGE_OPTION, {} };

struct activity {
	double ksm_scanned, ksm_copies, numa_updates, numa_faults;
	double balloon_bytes, balloon_moved;
};

/* QEMU creates the socket, and whoever can connect to it becomes the guest. */
static int prepare_socket(void)
{
	int err;

	err = undo_mkdir(JOURNAL_FILE, SOCKET_DIR, 0700);
	if (err)
		return err;
	err = undo_begin(JOURNAL_FILE, SOCKET, JOURNAL_NO_VALUE);
	if (err)
		return err;
	undo_commit(JOURNAL_NO_VALUE);
	return 0;
}

static bool has_two_nodes(void)
{
	return numa_can_balance() && numa_has_several_nodes();
}

/* KSM runs at its default pace, and NUMA scans stay at their fastest default. */
static int disturb_host(void)
{
	const struct numa_pace pace = { .period_max_ms = 1000 };
	int err;

	err = ksm_merge();
	if (err)
		return err;
	err = ksm_start();
	if (err)
		return err;

	if (!has_two_nodes())
		return 0;
	err = numa_set_pace(&pace);
	if (err)
		return err;
	return numa_start_balancing();
}

/* Each call turns the host's totals into the change since the last one. */
static void read_activity(struct activity *activity)
{
	activity->ksm_scanned = ksm_pages_scanned() - activity->ksm_scanned;
	activity->ksm_copies = vmstat("cow_ksm") - activity->ksm_copies;
	activity->numa_updates =
		vmstat("numa_pte_updates") - activity->numa_updates;
	activity->numa_faults =
		vmstat("numa_hint_faults") - activity->numa_faults;
}

/* Inflate and deflate in turns: reverse whenever the balloon has arrived. */
static int move_balloon(struct qemu *qemu, struct activity *activity)
{
	uint64_t least = guest.size - guest.size / 16;
	int err = qemu_command(qemu, "query-balloon", " ");
	double actual;

	if (err)
		return err;
	actual = qemu_reply_number(qemu, "actual");
	activity->balloon_moved += fabs(actual - activity->balloon_bytes);
	activity->balloon_bytes = actual;
	if (actual > (double)least && actual < (double)guest.size)
		return 0;
	return qemu_command(qemu, "balloon", "'value': %" PRIu64,
			    actual > (double)least ? least : guest.size);
}

static int await_migration(struct qemu *source, struct activity *activity)
{
	for (int i = 0; i < PATIENCE_MS / BALLOON_MS; i++) {
		int err = move_balloon(source, activity);

		if (err)
			return err;
		err = qemu_poll_migration(source, BALLOON_MS);
		if (err == -EAGAIN)
			continue;
		if (err)
			return err;
		/* Count how far the balloon got before the switchover. */
		return move_balloon(source, activity);
	}
	return fail(ETIMEDOUT, "the migration does not end");
}

static void record_activity(const struct activity *activity)
{
	record_number("balloon_bytes", activity->balloon_moved);
	record_number("ksm_pages_scanned", activity->ksm_scanned);
	record_number("ksm_copies", activity->ksm_copies);
	record_number("numa_pte_updates", activity->numa_updates);
	record_number("numa_hint_faults", activity->numa_faults);
}

static void check_activity(const struct activity *activity)
{
	record_check("balloon", activity->balloon_moved > 0,
		     "the balloon did not move during the migration");
	record_check("ksm", activity->ksm_copies > 0,
		     "no merged page was written during the migration");
	if (has_two_nodes())
		record_check("numa", activity->numa_faults > 0,
			     "no hinting fault came during the migration");
	else
		record_skip("numa", "NUMA balancing needs two nodes");
}

static int migrate(struct qemu *source, struct qemu *target)
{
	struct activity activity = { .balloon_bytes = (double)guest.size };
	struct vm_counts counts;
	uint64_t start, elapsed_ns;
	int err;

	err = qemu_enable(source, "auto-converge");
	if (err)
		return err;
	err = qemu_command(source, "migrate-set-parameters",
			   "'max-bandwidth': %llu, 'downtime-limit': %d",
			   64 * GIB, DOWNTIME_MS);
	if (err)
		return err;
	err = qemu_command(target, "migrate-incoming", "'uri': 'unix:%s'",
			   SOCKET);
	if (err)
		return err;
	err = vm_counts_begin(&counts, source->child.pid);
	if (err)
		return err;
	read_activity(&activity);
	start = now_ns();
	err = qemu_command(source, "migrate", "'uri': 'unix:%s'", SOCKET);
	if (!err)
		err = await_migration(source, &activity);
	if (!err)
		err = qemu_await_migration(target);
	elapsed_ns = now_ns() - start;
	read_activity(&activity);
	vm_counts_end(&counts);
	if (err)
		return err;
	err = qemu_command(source, "query-migrate", " ");
	if (err)
		return err;

	record_begin_sample("whole", 0);
	record_u64("elapsed_ns", elapsed_ns);
	record_number("downtime_ns",
		      1e6 * qemu_reply_number(source, "downtime"));
	record_number("sent_bytes", qemu_reply_number(source, "transferred"));
	record_number("dirty_syncs",
		      qemu_reply_number(source, "dirty-sync-count"));
	record_activity(&activity);
	vm_counts_record(&counts);
	record_end();
	check_activity(&activity);
	return 0;
}

static int verify(struct qemu *target)
{
	static const char *const checks[] = { "await-check", "stop",
					      "ledger-verify", "check-kernel" };
	int err = qemu_set_running(target, true);

	if (err)
		return err;
	if (damage) {
		err = guest_command(target, "ledger-damage");
		if (err)
			return err;
	}
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		err = guest_command(target, "%s", checks[i]);
		if (err)
			return err;
	}
	return 0;
}

static int run(void)
{
	struct qemu *source = NULL, *target = NULL;
	int err;

	if (!workload_is_x86("migration"))
		return 0;
	err = workload_check_host();
	if (err)
		return err;
	err = prepare_socket();
	if (err)
		return err;
	workload_begin_case("migration");
	record_end();

	guest.ram = RAM_THP;
	guest.mergeable = guest.balloon = true;
	err = qemu_start(&source, &guest);
	if (!err)
		err = guest_command(source, "ledger-start %" PRIu64,
				    guest.size / 4);
	if (!err)
		err = disturb_host();
	if (!err)
		err = stress_start(source, "rand-set", guest.size / 16);
	guest.incoming = true;
	if (!err)
		err = qemu_start(&target, &guest);
	if (!err)
		err = migrate(source, target);
	qemu_destroy(source);
	if (!err)
		workload_verdict("data", verify(target), "the migrated guest");
	qemu_destroy(target);
	return err;
}

HOST_WIDE_SCENARIO(migration, "QEMU's live migration on a busy host", options,
		   run, HOST_KSM | HOST_NUMA);
