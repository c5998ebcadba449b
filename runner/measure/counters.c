// SPDX-License-Identifier: GPL-2.0-only
#include "runner/measure/counters.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/measure/perf.h"
#include "runner/measure/stats.h"
#include "runner/vmm/arch.h"

#define NO_OFFSET (-1)

/* One of the values that add up to a counter. */
struct term {
	int fd;
	off_t offset; /* in a statistics file; NO_OFFSET for a perf event */
};

struct counter {
	const char *name;
	const char *how;
	unsigned int scale;
	size_t nr_terms;
	struct term *terms;
};

struct counters {
	size_t nr;
	struct counter items[COUNTERS_MAX];
};

/* Tried after the architecture's. */
static const struct counter_source common_sources[] = {
	/* Stock KVM locks once to open the window and once to close it. */
	{ "notifier_locks", SOURCE_TRACEPOINT,
	  .events = "kvm/kvm_unmap_hva_range", .scope = SCOPE_CALLER,
	  .inferred = 2 },
	{ "invalidations", SOURCE_TRACEPOINT,
	  .events = "kvm/kvm_unmap_hva_range", .scope = SCOPE_CALLER },
	{ "age_calls", SOURCE_TRACEPOINT,
	  .events = "kvm/kvm_age_hva kvm/kvm_test_age_hva",
	  .scope = SCOPE_SYSTEM },
	/* An MGLRU pass takes no rwlock but mmu_lock. */
	{ "age_locks", SOURCE_KPROBE,
	  .events = "_raw_write_lock _raw_read_lock", .scope = SCOPE_CALLER },
	{}
};

static enum tracing tracing;

void counters_set_tracing(enum tracing when)
{
	tracing = when;
}

/* Takes over @fd, which may be an error. */
static int add_term(struct counter *counter, int fd, off_t offset)
{
	struct term *terms;

	if (fd < 0)
		return fd;
	terms = reallocarray(counter->terms, counter->nr_terms + 1,
			     sizeof(*terms));
	if (!terms) {
		close(fd);
		return -ENOMEM;
	}
	terms[counter->nr_terms++] = (struct term){ fd, offset };
	counter->terms = terms;
	return 0;
}

static void drop_terms(struct counter *counter)
{
	while (counter->nr_terms)
		close(counter->terms[--counter->nr_terms].fd);
	free(counter->terms);
	counter->terms = NULL;
}

static int add_stat_of(struct counter *counter, int object_fd, const char *name)
{
	int fd = stats_open(object_fd);
	off_t offset;

	if (fd < 0)
		return fd;
	offset = stats_find(fd, name);
	if (offset >= 0)
		return add_term(counter, fd, offset);
	close(fd);
	return (int)offset;
}

static int add_stat(struct counter *counter, struct vm *vm, const char *name)
{
	int err;

	if (!add_stat_of(counter, vm->fd, name))
		return 0;
	for (unsigned int i = 0; i < vm->nr_vcpus; i++) {
		err = add_stat_of(counter, vm->vcpus[i].fd, name);
		if (err)
			return err;
	}
	return 0;
}

static int add_probe(struct counter *counter,
		     const struct counter_source *source, const char *event,
		     pid_t tid, int cpu)
{
	int fd;

	if (source->kind == SOURCE_KPROBE)
		fd = perf_open_kprobe(event, tid, cpu);
	else
		fd = perf_open_tracepoint(event, source->filter, tid, cpu);
	return add_term(counter, fd, NO_OFFSET);
}

static int add_system_probes(struct counter *counter,
			     const struct counter_source *source,
			     const char *event)
{
	long nr_cpus = sysconf(_SC_NPROCESSORS_CONF);

	for (int cpu = 0; cpu < nr_cpus; cpu++) {
		int err = add_probe(counter, source, event, -1, cpu);

		if (err && err != -ENODEV) /* offline */
			return err;
	}
	if (!counter->nr_terms)
		return -ENODEV;
	return 0;
}

static int add_event(struct counter *counter, struct vm *vm,
		     const struct counter_source *source, const char *event)
{
	int err;

	if (source->kind == SOURCE_STAT)
		return add_stat(counter, vm, event);
	if (source->scope == SCOPE_SYSTEM)
		return add_system_probes(counter, source, event);
	if (source->scope == SCOPE_CALLER)
		return add_probe(counter, source, event, 0, -1);

	if (source->scope == SCOPE_PROCESS) {
		err = add_probe(counter, source, event, 0, -1);
		if (err)
			return err;
	}
	for (unsigned int i = 0; i < vm->nr_vcpus; i++) {
		err = add_probe(counter, source, event, vm->vcpus[i].tid, -1);
		if (err)
			return err;
	}
	return 0;
}

static bool kernel_has_function(const char *name)
{
	int fd = perf_open_kprobe(name, 0, -1);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

static bool try_source(struct counter *counter, struct vm *vm,
		       const struct counter_source *source)
{
	static const char *const kinds[] = {
		[SOURCE_STAT] = "counter",
		[SOURCE_TRACEPOINT] = "tracepoint",
		[SOURCE_KPROBE] = "kprobe",
	};
	const char *events = source->events;

	if (source->needs && !kernel_has_function(source->needs))
		return false;
	while (*events) {
		int len = (int)strcspn(events, " ");
		char event[128];

		snprintf(event, sizeof(event), "%.*s", len, events);
		if (add_event(counter, vm, source, event)) {
			drop_terms(counter);
			return false;
		}
		events += len;
		events += strspn(events, " ");
	}

	counter->how = source->inferred ? "inferred" : kinds[source->kind];
	counter->scale = source->inferred ?: 1;
	return true;
}

static bool try_table(struct counter *counter, struct vm *vm,
		      const struct counter_source *source, bool tracing_only)
{
	for (; source->name; source++) {
		if (source->kind == SOURCE_STAT && tracing_only)
			continue;
		if (source->kind != SOURCE_STAT && tracing == TRACING_NEVER)
			continue;
		if (!strcmp(source->name, counter->name) &&
		    try_source(counter, vm, source))
			return true;
	}
	return false;
}

static bool try_tables(struct counter *counter, struct vm *vm,
		       bool tracing_only)
{
	return try_table(counter, vm, arch_counter_sources, tracing_only) ||
	       try_table(counter, vm, common_sources, tracing_only);
}

static void open_counter(struct counter *counter, struct vm *vm)
{
	const struct counter_source own = { counter->name, SOURCE_STAT,
					    .events = counter->name };

	if (tracing == TRACING_ALWAYS && try_tables(counter, vm, true))
		return;
	if (!try_source(counter, vm, &own))
		try_tables(counter, vm, false);
}

int counters_open(struct counters **countersp, struct vm *vm,
		  const char *const *names)
{
	struct counters *counters = calloc(1, sizeof(*counters));

	*countersp = NULL;
	if (!counters)
		return fail_errno(ENOMEM, "cannot open the counters");
	for (; *names; names++) {
		if (counters->nr == COUNTERS_MAX) {
			counters_close(counters);
			return fail(E2BIG, "too many counters");
		}
		counters->items[counters->nr].name = *names;
		open_counter(&counters->items[counters->nr++], vm);
	}
	*countersp = counters;
	return 0;
}

void counters_close(struct counters *counters)
{
	if (!counters)
		return;
	for (size_t i = 0; i < counters->nr; i++)
		drop_terms(&counters->items[i]);
	free(counters);
}

static int find_counter(const struct counters *counters, const char *name)
{
	for (size_t i = 0; i < counters->nr; i++) {
		if (!strcmp(counters->items[i].name, name))
			return (int)i;
	}
	return -ENOENT;
}

const char *counters_how(const struct counters *counters, const char *name)
{
	int index = find_counter(counters, name);

	if (index < 0)
		return NULL;
	return counters->items[index].how;
}

static double read_counter(const struct counter *counter)
{
	uint64_t sum = 0, value;

	for (size_t i = 0; i < counter->nr_terms; i++) {
		const struct term *term = &counter->terms[i];
		ssize_t got;

		if (term->offset == NO_OFFSET)
			got = read(term->fd, &value, sizeof(value));
		else
			got = pread(term->fd, &value, sizeof(value),
				    term->offset);
		if (got != sizeof(value))
			return NAN;
		sum += value;
	}
	return counter->how ? (double)(sum * counter->scale) : NAN;
}

void counters_read(const struct counters *counters, struct counts *now)
{
	now->counters = counters;
	for (size_t i = 0; i < counters->nr; i++)
		now->values[i] = read_counter(&counters->items[i]);
}

void counts_since(struct counts *counts)
{
	const struct counters *counters = counts->counters;

	for (size_t i = 0; i < counters->nr; i++)
		counts->values[i] =
			read_counter(&counters->items[i]) - counts->values[i];
}

double counts_get(const struct counts *counts, const char *name)
{
	int index = find_counter(counts->counters, name);

	if (index < 0)
		return NAN;
	return counts->values[index];
}
