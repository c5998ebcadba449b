// SPDX-License-Identifier: GPL-2.0-only
/* Follows every VM from one interval to the next. */
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "cli/host/files.h"
#include "cli/util/signals.h"
#include "cli/watch/entry.h"
#include "cli/watch/limits.h"
#include "cli/watch/monitor.h"
#include "lib/switches.h"

/* Bounds the wait when a signal arrives just before it. */
#define MAX_POLL_MS 1000
#define NSEC_PER_MSEC 1000000

struct monitor {
	struct probes *probes;
	char *no_probes; /* why not, once they have been tried */
	bool patched;

	struct watched *vms;
	size_t nr_vms;
	uint64_t interval_ns, began_ns;
	/* How long the host's CPUs have worked: in all, and in this interval. */
	uint64_t all_busy_ns, busy_ns;
};

static struct watched *find(struct watched *vms, size_t nr, const struct vm *vm)
{
	for (size_t i = 0; i < nr; i++)
		if (vm_same(&vms[i].vm, vm))
			return &vms[i];
	return NULL;
}

/* Waits for the first VM, since KVM's module may not be loaded before that. */
static void attach(struct monitor *monitor, const struct vm_list *list)
{
	struct counts counts;

	if (monitor->probes || monitor->no_probes || !list->nr)
		return;
	free(counts_read(&counts, list->vms[0].id));
	monitor->patched = counts.known[STAT_INVALIDATIONS] ||
			   host_has(SWITCH_BITS_WITNESS);
	monitor->probes = probes_attach(monitor->patched, &monitor->no_probes);
}

static bool shares_process(const struct vm_list *list, const struct vm *vm)
{
	for (size_t i = 0; vm->pid && i < list->nr; i++)
		if (&list->vms[i] != vm && list->vms[i].pid == vm->pid)
			return true;
	return false;
}

/* Reclaim may take only pages that were read ahead, of which KVM hears nothing. */
static void heed_limit(struct loss *loss, pid_t pid)
{
	if (!loss->lost_ns[CAUSE_SWAP_IN] || !limits_memory_is_full(pid))
		return;
	loss->lost_ns[CAUSE_RECLAIM] += loss->lost_ns[CAUSE_SWAP_IN];
	loss->lost_ns[CAUSE_SWAP_IN] = 0;
}

static void measure_host(struct monitor *monitor)
{
	uint64_t old_ns = monitor->all_busy_ns, ns = limits_host_busy_ns();

	monitor->busy_ns = old_ns && ns > old_ns ? ns - old_ns : 0;
	monitor->all_busy_ns = ns;
}

static void measure_process(struct monitor *monitor, struct watched *now,
			    struct watched *old)
{
	pid_t pid = now->vm.pid;

	if (old) {
		now->vcpus = old->vcpus;
		old->vcpus = (struct vcpus){};
	}
	loss_measure(&now->loss, &now->vcpus, pid, monitor->probes);
	heed_limit(&now->loss, pid);
	for (int cause = 0; old && cause < NR_CAUSES; cause++)
		now->lost_seconds[cause] =
			old->lost_seconds[cause] +
			loss_per_vcpu(&now->loss, now->loss.lost_ns[cause]);

	now->timed = monitor->probes;
	now->knows_causes = now->timed && probes_know_causes(monitor->probes);
	if (now->timed)
		now->probed = probes_vm(monitor->probes, pid);
	else
		limits_swapped(pid, &now->swapped);
	if (old && now->probed.protect_ns > old->probed.protect_ns)
		loss_spare_rivals(&now->loss,
				  now->probed.protect_ns -
					  old->probed.protect_ns,
				  monitor->busy_ns);
}

/* Takes the names out of @list. */
static struct watched *measure(struct monitor *monitor, struct vm_list *list)
{
	struct watched *vms = xcalloc(list->nr, sizeof(*vms));

	for (size_t i = 0; i < list->nr; i++) {
		struct watched *now = &vms[i];

		now->vm = list->vms[i];
		list->vms[i].name = NULL;
		now->patched = monitor->patched;
		now->shares_process = shares_process(list, &list->vms[i]);
		if (list->no_debugfs)
			now->obstacle = xstrdup(list->no_debugfs);
		else
			now->obstacle = counts_read(&now->counted, now->vm.id);
		now->counted_ns = now_ns();
		if (now->vm.pid)
			measure_process(monitor, now,
					find(monitor->vms, monitor->nr_vms,
					     &now->vm));
	}
	return vms;
}

static void free_watched(struct watched *vms, size_t nr)
{
	for (size_t i = 0; i < nr; i++) {
		free(vms[i].vm.name);
		free(vms[i].obstacle);
		vcpus_destroy(&vms[i].vcpus);
	}
	free(vms);
}

PRINTF_LIKE(2)
static void note(json_t *sample, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list args;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	add_note(sample, text);
}

static void add_host_notes(struct monitor *monitor, json_t *sample,
			   const struct vm_list *list, uint64_t lost)
{
	if (!list->complete)
		note(sample, "there may be more VMs: %s", list->no_debugfs);
	if (monitor->no_probes && list->nr)
		note(sample, "cannot time faults: %s", monitor->no_probes);
	if (lost)
		note(sample,
		     "%ju events were lost, because there are too many VMs or vCPUs, or a vCPU's thread id was reused: the figures are too low",
		     (uintmax_t)lost);
	if (monitor->probes && !probes_know_causes(monitor->probes))
		note(sample,
		     "/proc/kallsyms gives no addresses: of the causes of invalidations, only reclaim can be named");
}

static json_t *list_entries(struct monitor *monitor, struct watched *vms,
			    size_t nr, bool lost)
{
	json_t *entries = json_array(), *entry;

	for (size_t i = 0; i < nr; i++) {
		struct watched *old =
			find(monitor->vms, monitor->nr_vms, &vms[i].vm);

		if (old)
			entry = entry_measured(old, &vms[i], lost);
		else
			entry = entry_unmeasured(
				&vms[i].vm, "new",
				"it started during the sample");
		json_array_append_new(entries, entry);
	}
	for (size_t i = 0; i < monitor->nr_vms; i++) {
		const struct vm *vm = &monitor->vms[i].vm;

		if (find(vms, nr, vm))
			continue;
		entry = entry_unmeasured(vm, "exited",
					 "it exited during the sample");
		json_array_append_new(entries, entry);
	}
	return entries;
}

json_t *monitor_sample(struct monitor *monitor)
{
	uint64_t lost = 0, ended_ns;
	struct vm_list list;
	struct watched *vms;
	json_t *sample;

	vm_list_read(&list);
	attach(monitor, &list);
	ended_ns = now_ns();
	if (monitor->probes)
		lost = probes_read(monitor->probes);
	/* Only the probes of a stock kernel time what the VMM could be spared. */
	if (monitor->probes && !monitor->patched)
		measure_host(monitor);
	vms = measure(monitor, &list);

	sample = json_pack("{ss si sI so sb sI so s[]}", "format",
			   "unstall-sample", "version", 1, "time",
			   (json_int_t)time(NULL), "seconds",
			   json_rate((double)(ended_ns - monitor->began_ns) /
				     NSEC_PER_SEC),
			   "complete", list.complete, "lost_events",
			   (json_int_t)lost, "vms",
			   list_entries(monitor, vms, list.nr, lost), "notes");
	add_host_notes(monitor, sample, &list, lost);

	free_watched(monitor->vms, monitor->nr_vms);
	monitor->vms = vms;
	monitor->nr_vms = list.nr;
	monitor->began_ns = ended_ns;
	vm_list_destroy(&list);
	return sample;
}

struct monitor *monitor_create(uint64_t interval_ns)
{
	struct monitor *monitor = xcalloc(1, sizeof(*monitor));

	monitor->interval_ns = interval_ns;
	json_decref(monitor_sample(monitor));
	return monitor;
}

void monitor_destroy(struct monitor *monitor)
{
	probes_detach(monitor->probes);
	free(monitor->no_probes);
	free_watched(monitor->vms, monitor->nr_vms);
	free(monitor);
}

const char *monitor_obstacle(const struct monitor *monitor)
{
	return monitor->no_probes;
}

bool monitor_wait(struct monitor *monitor, int fd)
{
	uint64_t deadline_ns = monitor->began_ns + monitor->interval_ns, ns;
	struct pollfd input = { .fd = fd, .events = POLLIN };

	while ((ns = now_ns()) < deadline_ns) {
		uint64_t ms = howmany(deadline_ns - ns, NSEC_PER_MSEC);

		if (signals_pending() || poll(&input, 1, MIN(ms, MAX_POLL_MS)))
			return false;
	}
	return true;
}

json_t *monitor_next(struct monitor *monitor)
{
	while (!signals_pending())
		if (monitor_wait(monitor, -1))
			return monitor_sample(monitor);
	return NULL;
}

enum status sample_status(json_t *sample)
{
	json_t *entry;
	size_t i;

	json_array_foreach(json_object_get(sample, "vms"), i, entry)
		if (entry_is_running(entry) && !entry_is_measured(entry))
			return STATUS_UNKNOWN;
	if (json_is_true(json_object_get(sample, "complete")))
		return STATUS_OK;
	return STATUS_UNKNOWN;
}
