// SPDX-License-Identifier: GPL-2.0-only
#include "runner/harness/label.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "runner/harness/journal.h"
#include "runner/harness/record.h"
#include "runner/harness/undo.h"
#include "runner/host/switch.h"
#include "runner/vmm/arch.h"

static int values[MAX_SWITCHES];
static struct timespec last_set;
static bool waived;

static int check_other_run(void)
{
	struct journal journal;
	int err = 0;

	if (undo_has_host() ||
	    journal_open(&journal, JOURNAL_HOST_WIDE, O_RDONLY))
		return 0;
	for (unsigned int i = 0; !err && i < journal.nr_entries; i++) {
		if (!journal_entry_is_undone(&journal.entries[i]) &&
		    switch_has_path(journal.entries[i].path))
			err = journal_report_busy(&journal, "kernel switches");
	}
	journal_close(&journal);
	return err;
}

/*
 * Another run notes a switch in its journal, sets it, then stamps the time. So
 * whatever part of that we overlap, we find the note or see the stamp change.
 */
int label_take(void)
{
	int err;

	last_set = switch_last_set();
	err = check_other_run();
	for (size_t i = 0; i < nr_kernel_switches; i++)
		values[i] = switch_get(&kernel_switches[i]);
	return err;
}

int label_verify(void)
{
	struct timespec now_set;
	bool changed;

	if (waived)
		return 0;
	changed = check_other_run();
	now_set = switch_last_set();
	changed |= now_set.tv_sec != last_set.tv_sec ||
		   now_set.tv_nsec != last_set.tv_nsec;
	for (size_t i = 0; i < nr_kernel_switches; i++)
		changed |= values[i] != switch_get(&kernel_switches[i]);
	if (!changed)
		return 0;
	return fail(
		EBUSY,
		"someone else set a kernel switch during the run, so there is no result");
}

void label_waive(void)
{
	waived = true;
}

static long usable_cpus(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return sysconf(_SC_NPROCESSORS_ONLN);
	return CPU_COUNT(&allowed);
}

void label_record(void)
{
	struct utsname uts;
	char key[64];

	uname(&uts);
	record_begin("host");
	record_text("arch", arch_name);
	record_text("kernel", uts.release);
	record_u64("cpus", usable_cpus());
	record_u64("page_size", host_page_size());
	record_u64("emulated", arch_is_emulated());
	for (size_t i = 0; i < nr_kernel_switches; i++) {
		snprintf(key, sizeof(key), "switch.%s",
			 kernel_switches[i].name);
		if (values[i] >= 0)
			record_u64(key, values[i]);
	}
	record_end();
}
