// SPDX-License-Identifier: GPL-2.0-only
#include "workloads/driver/trace.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "runner/host/knob.h"

#define RING_BYTES (8 * MIB)
#define DRAIN_MS 100

/* The record of a context switch has only the first three members. */
struct sample {
	uint32_t pid, tid;
	uint64_t ns;
	uint32_t size;
	char fields[];
};

struct ring {
	int fds[TRACE_MAX_EVENTS];
	struct perf_event_mmap_page *page;
};

struct trace {
	struct trace_config config;
	uint64_t ids[TRACE_MAX_EVENTS];
	pthread_t thread;
	atomic_bool running;
	bool lost;
	int nr_cpus;
	struct ring rings[];
};

static int read_event_file(const char *event, const char *file, char *text,
			   size_t size)
{
	char path[256];
	int err;

	snprintf(path, sizeof(path), "/sys/kernel/tracing/events/%s/%s", event,
		 file);
	err = knob_read(path, text, size);
	if (err) {
		fail_errno(-err, "cannot read %s", path);
		hint("tracepoints need root, and tracefs mounted");
	}
	return err;
}

int trace_field_offset(const char *event, const char *field)
{
	char text[4096], key[64], *found;
	int len, err = read_event_file(event, "format", text, sizeof(text));

	if (err)
		return err;
	len = snprintf(key, sizeof(key), " %s;\toffset:", field);
	found = strstr(text, key);
	if (!found)
		return fail(ENOENT, "%s has no field %s", event, field);
	return (int)strtol(found + len, NULL, 10);
}

static void handle_record(struct trace *trace,
			  const struct perf_event_header *header)
{
	const struct sample *sample = (const void *)(header + 1);
	struct trace_hit hit = {};
	uint16_t id;

	if (header->type == PERF_RECORD_SAMPLE) {
		hit.fields = sample->fields;
		memcpy(&id, hit.fields, sizeof(id));
		hit.event = id != trace->ids[0];
	} else if (header->type == PERF_RECORD_SWITCH_CPU_WIDE) {
		/* Past the other task's pid and tid. */
		sample = (const void *)((const uint64_t *)sample + 1);
		if (header->misc & PERF_RECORD_MISC_SWITCH_OUT)
			hit.event = TRACE_SWITCH_OUT;
		else
			hit.event = TRACE_SWITCH_IN;
	} else {
		trace->lost = true;
		return;
	}
	hit.pid = sample->pid;
	hit.tid = sample->tid;
	hit.ns = sample->ns;
	trace->config.handle(&hit, trace->config.arg);
}

static void drain_ring(struct trace *trace, struct perf_event_mmap_page *page)
{
	uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
	const char *data = (char *)page + page->data_offset;
	uint64_t tail = page->data_tail, joined[UINT16_MAX / 8 + 1];

	/* The kernel reports a loss only with the next record that fits. */
	trace->lost |= head - tail > RING_BYTES - KIB;
	while (tail < head) {
		size_t offset = tail % RING_BYTES, room = RING_BYTES - offset;
		const struct perf_event_header *header =
			(const void *)(data + offset);

		tail += header->size;
		if (header->size > room) {
			memcpy(joined, header, room);
			memcpy((char *)joined + room, data,
			       header->size - room);
			header = (const void *)joined;
		}
		handle_record(trace, header);
	}
	__atomic_store_n(&page->data_tail, tail, __ATOMIC_RELEASE);
}

static void *drain(void *arg)
{
	struct trace *trace = arg;
	bool last;

	do {
		poll(NULL, 0, DRAIN_MS);
		last = !trace->running;
		for (int cpu = 0; cpu < trace->nr_cpus; cpu++) {
			if (trace->rings[cpu].page)
				drain_ring(trace, trace->rings[cpu].page);
		}
	} while (!last);
	return NULL;
}

/* Quiet. */
static int open_event(struct trace *trace, int cpu, int event)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_TRACEPOINT,
		.config = trace->ids[event],
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_RAW,
		.disabled = 1,
		.sample_id_all = 1,
		.context_switch = trace->config.switches && !event,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	struct ring *ring = &trace->rings[cpu];
	const char *filter = trace->config.filter;
	int fd = syscall(SYS_perf_event_open, &attr, -1, cpu, -1,
			 PERF_FLAG_FD_CLOEXEC);

	if (fd < 0 && errno == ENODEV) /* an offline CPU */
		return 0;
	if (fd < 0)
		return -errno;
	ring->fds[event] = fd;
	if (!event) {
		void *page = mmap(NULL, host_page_size() + RING_BYTES,
				  PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		if (page == MAP_FAILED)
			return -errno;
		ring->page = page;
	}
	if ((event && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fds[0])) ||
	    (filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter)) ||
	    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		return -errno;
	return 0;
}

static int follow_event(struct trace *trace, int event)
{
	const char *name = trace->config.events[event];
	char text[32];
	int err = read_event_file(name, "id", text, sizeof(text));

	if (err)
		return err;
	trace->ids[event] = strtoul(text, NULL, 10);
	for (int cpu = 0; !err && cpu < trace->nr_cpus; cpu++)
		err = open_event(trace, cpu, event);
	if (err)
		return fail_errno(-err, "cannot follow %s", name);
	return 0;
}

int trace_start(struct trace **tracep, const struct trace_config *config)
{
	int nr_cpus = sysconf(_SC_NPROCESSORS_CONF), err = 0;
	struct trace *trace =
		calloc(1, sizeof(*trace) + nr_cpus * sizeof(*trace->rings));

	*tracep = NULL;
	if (!trace)
		return fail_errno(ENOMEM, "cannot start tracing");
	trace->config = *config;
	trace->nr_cpus = nr_cpus;
	for (int i = 0; !err && i < TRACE_MAX_EVENTS && config->events[i]; i++)
		err = follow_event(trace, i);

	trace->running = !err;
	if (!err && pthread_create(&trace->thread, NULL, drain, trace)) {
		trace->running = false;
		err = fail(EAGAIN, "cannot start a thread");
	}
	if (err)
		trace_stop(trace);
	else
		*tracep = trace;
	return err;
}

int trace_stop(struct trace *trace)
{
	bool lost;

	if (!trace)
		return 0;
	if (atomic_exchange(&trace->running, false))
		pthread_join(trace->thread, NULL);
	for (int cpu = 0; cpu < trace->nr_cpus; cpu++) {
		struct ring *ring = &trace->rings[cpu];

		if (ring->page)
			munmap(ring->page, host_page_size() + RING_BYTES);
		for (int i = 0; i < TRACE_MAX_EVENTS && ring->fds[i]; i++)
			close(ring->fds[i]);
	}
	lost = trace->lost;
	free(trace);
	if (lost)
		return fail(EOVERFLOW, "the kernel dropped trace records");
	return 0;
}
