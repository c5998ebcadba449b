// SPDX-License-Identifier: GPL-2.0-only
/* Follows every VM from one interval to the next. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli/host/files.h"
#include "cli/util/signals.h"
#include "cli/util/text.h"
#include "cli/watch/blame.h"
#include "cli/watch/entry.h"
#include "cli/watch/monitor.h"

/* Memory can be plugged in, but reading maps takes the VMM's mmap lock. */
#define RAM_GUESS_LIFE_NS (10 * NSEC_PER_SEC)

struct monitor {
	struct tracer *tracer;
	struct watched *vms;
	size_t nr_vms;
	uint64_t interval_ns, began_ns;
};

/* Keeps each obstacle once. */
static void note_obstacle(struct watched *watched, const char *why)
{
	if (why && !(watched->obstacle && strstr(watched->obstacle, why)))
		append(&watched->obstacle, "; ", "%s", why);
}

static bool trace(struct monitor *monitor, struct watched *watched,
		  enum event_kind kind, enum stat_id stat)
{
	const char *why = tracer_enable(monitor->tracer, kind);

	note_obstacle(watched, why);
	watched->traced.known[stat] = !why;
	return !why;
}

static bool find_ram(struct watched *watched)
{
	int err;

	if (watched->ram.nr && now_ns() - watched->ram_ns < RAM_GUESS_LIFE_NS)
		return true;

	/* While its VMM is stuck, the last guess has to do. */
	err = ram_guess(&watched->ram, &watched->vm, &watched->maps);
	if (!err)
		watched->ram_ns = now_ns();
	if (watched->ram.nr)
		return true;

	if (err) {
		AUTO_FREE char *why = host_explain("its memory map", -err);

		note_obstacle(watched, why);
	} else {
		note_obstacle(watched, "no mapping looks like guest RAM");
	}
	return false;
}

/* Has tracepoints supply what the kernel does not count. */
static void plan_tracing(struct monitor *monitor, struct watched *watched)
{
	bool *traced = watched->traced.known;

	watched->traced = (struct counts){};
	watched->doubtful = 0;
	if (watched->counted.known[STAT_INVALIDATIONS])
		return;
	if (!watched->vm.pid) {
		note_obstacle(watched, "its process was not found");
		return;
	}

	if (!watched->counted.known[STAT_FAULTS])
		trace(monitor, watched, EVENT_FAULT, STAT_FAULTS);
	note_obstacle(watched,
		      tracer_enable(monitor->tracer, EVENT_INVALIDATION));
	if (!find_ram(watched) ||
	    !trace(monitor, watched, EVENT_INVALIDATION, STAT_INVALIDATIONS))
		return;

	traced[STAT_ZAPPED] = true;
	for (int cause = 0; cause < NR_CAUSES; cause++)
		traced[STAT_OF_CAUSE(cause)] = true;
	trace(monitor, watched, EVENT_AGING, STAT_AGED);
	trace(monitor, watched, EVENT_LOCK_WAIT, STAT_LOCK_WAITS);
}

static void deliver(const struct event *event, void *data)
{
	struct monitor *monitor = data;

	blame(monitor->vms, monitor->nr_vms, event);
}

static struct watched *find(struct watched *vms, size_t nr, const struct vm *vm)
{
	for (size_t i = 0; i < nr; i++)
		if (vm_same(&vms[i].vm, vm))
			return &vms[i];
	return NULL;
}

/* Takes the names out of @list. */
static struct watched *read_counters(struct vm_list *list)
{
	struct watched *vms = xcalloc(list->nr, sizeof(*vms));

	for (size_t i = 0; i < list->nr; i++) {
		vms[i].vm = list->vms[i];
		list->vms[i].name = NULL;
		if (list->no_debugfs)
			vms[i].obstacle = xstrdup(list->no_debugfs);
		else
			vms[i].obstacle =
				counts_read(&vms[i].counted, vms[i].vm.id);
		vms[i].counted_ns = now_ns();
	}
	return vms;
}

static void free_watched(struct watched *vms, size_t nr)
{
	for (size_t i = 0; i < nr; i++) {
		free(vms[i].vm.name);
		free(vms[i].obstacle);
		ram_destroy(&vms[i].ram);
		peek_stop(&vms[i].maps);
	}
	free(vms);
}

static void add_host_notes(struct monitor *monitor, json_t *sample,
			   const struct vm_list *list, uint64_t lost)
{
	AUTO_FREE char *loss = xasprintf(
		"at least %ju trace events were lost: the figures from tracepoints are too low",
		(uintmax_t)lost);
	bool traced = false;

	for (size_t i = 0; i < monitor->nr_vms; i++)
		traced |= monitor->vms[i].traced.known[STAT_INVALIDATIONS];

	if (!list->complete) {
		AUTO_FREE char *note = xasprintf("there may be more VMs: %s",
						 list->no_debugfs);

		add_note(sample, note);
	}
	if (lost)
		add_note(sample, loss);
	if (traced && !tracer_has_stacks(monitor->tracer))
		add_note(
			sample,
			"/proc/kallsyms gives no addresses: only the kernel's own threads can be named as causes");
}

json_t *monitor_sample(struct monitor *monitor)
{
	uint64_t lost = tracer_flush(monitor->tracer), ended_ns = now_ns();
	double seconds = (double)(ended_ns - monitor->began_ns) / NSEC_PER_SEC;
	json_t *entries = json_array(), *sample;
	struct vm_list list;
	struct watched *vms;

	vm_list_read(&list);
	vms = read_counters(&list);
	sample = json_pack("{ss si sI so sb sI so s[]}", "format",
			   "unstall-sample", "version", 1, "time",
			   (json_int_t)time(NULL), "seconds",
			   json_rate(seconds), "complete", list.complete,
			   "lost_events", (json_int_t)lost, "vms", entries,
			   "notes");
	add_host_notes(monitor, sample, &list, lost);

	for (size_t i = 0; i < list.nr; i++) {
		struct watched *old =
			find(monitor->vms, monitor->nr_vms, &vms[i].vm);

		if (!old) {
			json_array_append_new(
				entries,
				entry_unmeasured(
					&vms[i].vm, "new",
					"it started during the sample"));
			continue;
		}
		json_array_append_new(entries, entry_measured(old, &vms[i],
							      seconds, lost));
		vms[i].ram = old->ram;
		vms[i].ram_ns = old->ram_ns;
		vms[i].maps = old->maps;
		old->ram = (struct ram){};
		old->maps = (struct peek){};
	}
	for (size_t i = 0; i < monitor->nr_vms; i++) {
		const struct vm *vm = &monitor->vms[i].vm;

		if (!find(vms, list.nr, vm))
			json_array_append_new(
				entries,
				entry_unmeasured(vm, "exited",
						 "it exited during the sample"));
	}

	free_watched(monitor->vms, monitor->nr_vms);
	monitor->vms = vms;
	monitor->nr_vms = list.nr;
	monitor->began_ns = ended_ns;
	for (size_t i = 0; i < list.nr; i++)
		plan_tracing(monitor, &vms[i]);
	tracer_stop_unused(monitor->tracer);
	vm_list_destroy(&list);
	return sample;
}

struct monitor *monitor_create(uint64_t interval_ns)
{
	struct monitor *monitor = xcalloc(1, sizeof(*monitor));

	monitor->tracer = tracer_create(deliver, monitor);
	monitor->interval_ns = interval_ns;

	/* Tracing is slow to start: begin the interval anew once it has. */
	json_decref(monitor_sample(monitor));
	for (size_t i = 0; i < monitor->nr_vms; i++) {
		if (!monitor->vms[i].counted.known[STAT_INVALIDATIONS]) {
			json_decref(monitor_sample(monitor));
			break;
		}
	}
	return monitor;
}

void monitor_destroy(struct monitor *monitor)
{
	tracer_destroy(monitor->tracer);
	free_watched(monitor->vms, monitor->nr_vms);
	free(monitor);
}

bool monitor_wait(struct monitor *monitor, int fd)
{
	return tracer_wait(monitor->tracer,
			   monitor->began_ns + monitor->interval_ns, fd);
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
		if (text_equal(json_get_text(entry, "state"), "running") &&
		    text_equal(json_get_text(entry, "cause"), "unknown"))
			return STATUS_UNKNOWN;
	if (json_is_true(json_object_get(sample, "complete")))
		return STATUS_OK;
	return STATUS_UNKNOWN;
}
