// SPDX-License-Identifier: GPL-2.0-only
/*
 * KVM's tracepoints, for kernels without our counters.
 *
 * They are read through perf rather than a tracefs instance: it shares no state
 * with other tracers, and ends with this process however that ends.
 */
#include <errno.h>
#include <event-parse.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/host/files.h"
#include "cli/util/signals.h"
#include "cli/util/text.h"
#include "cli/watch/tracer.h"
#include "lib/faults.h"

#define ALL_RINGS_BYTES (4 << 20)
#define MIN_RING_BYTES (32 << 10)
#define MAX_STACK_DEPTH 24
#define MAX_SAMPLE_BYTES (MAX_STACK_DEPTH * 8 + 128)
/* In a PERF_RECORD_LOST, the count follows the header and an id. */
#define LOST_COUNT_WORD 2
/* Bounds the wait when a signal arrives just before poll(). */
#define MAX_POLL_MS 1000

/* A line without an architecture is for all of them. */
/* clang-format off */
static const struct tracepoint {
	enum event_kind kind;
	const char *arch;
	const char *event; /* "system/name" */
	const char *filter;
} tracepoints[] = {
	{ EVENT_INVALIDATION, NULL, "kvm/kvm_unmap_hva_range", NULL },
	{ EVENT_AGING, NULL, "kvm/kvm_age_hva", NULL },
	/* A writer spinning on an rwlock, which mmu_lock is on these. */
	{ EVENT_LOCK_WAIT, "x86_64", "lock/contention_begin", "flags == 5" },
	{ EVENT_LOCK_WAIT, "aarch64", "lock/contention_begin", "flags == 5" },
	{ EVENT_FAULT, "x86_64", FAULT_EVENT_X86_64, FAULT_FILTER_X86_64 },
	{ EVENT_FAULT, "aarch64", FAULT_EVENT_ARM64, FAULT_FILTER_ARM64 },
	{ EVENT_FAULT, "riscv64", FAULT_EVENT_RISCV64, FAULT_FILTER_RISCV64 },
	{ EVENT_FAULT, "ppc64le", FAULT_EVENT_PPC64LE, FAULT_FILTER_PPC64LE },
};
/* clang-format on */

static const char *const kind_names[NR_EVENT_KINDS] = {
	[EVENT_INVALIDATION] = "invalidations",
	[EVENT_AGING] = "aging",
	[EVENT_LOCK_WAIT] = "lock waits",
	[EVENT_FAULT] = "faults",
};

struct source {
	bool tried, wanted, stopped;
	char *error;
	struct tep_event *format;
	struct tep_format_field *start, *end;
};

/* All sources of one CPU write to one ring, which keeps them in order. */
struct cpu {
	int fds[NR_EVENT_KINDS];
	int ring_fd;
	struct perf_event_mmap_page *ring;
	uint32_t last_tid;
	struct event last;
};

struct tracer {
	void (*deliver)(const struct event *event, void *data);
	void *data;
	struct tep_handle *tep;
	struct source sources[NR_EVENT_KINDS];
	struct landmarks landmarks;
	struct cpu *cpus;
	int nr_cpus;
	size_t ring_bytes;
	uint64_t lost;
	uint32_t named_tid; /* the last thread whose name was looked up */
	enum cause named_cause;
};

struct tracer *tracer_create(void (*deliver)(const struct event *event,
					     void *data),
			     void *data)
{
	struct tracer *tracer = xcalloc(1, sizeof(*tracer));
	size_t least = MAX(MIN_RING_BYTES, getpagesize());

	tracer->deliver = deliver;
	tracer->data = data;
	tracer->tep = allocated(tep_alloc());
	tracer->nr_cpus = sysconf(_SC_NPROCESSORS_CONF);
	tracer->cpus = xcalloc(tracer->nr_cpus, sizeof(struct cpu));
	for (int i = 0; i < tracer->nr_cpus; i++)
		memset(tracer->cpus[i].fds, -1, sizeof(tracer->cpus[i].fds));

	tracer->ring_bytes = ALL_RINGS_BYTES;
	while (tracer->ring_bytes > least &&
	       tracer->ring_bytes * tracer->nr_cpus > ALL_RINGS_BYTES)
		tracer->ring_bytes /= 2;

	return tracer;
}

static void close_source(struct tracer *tracer, enum event_kind kind)
{
	for (int i = 0; i < tracer->nr_cpus; i++) {
		struct cpu *cpu = &tracer->cpus[i];

		if (cpu->ring && cpu->ring_fd == cpu->fds[kind]) {
			munmap(cpu->ring, getpagesize() + tracer->ring_bytes);
			cpu->ring = NULL;
		}
		if (cpu->fds[kind] >= 0)
			close(cpu->fds[kind]);
		cpu->fds[kind] = -1;
	}
}

void tracer_destroy(struct tracer *tracer)
{
	for (int kind = 0; kind < NR_EVENT_KINDS; kind++) {
		close_source(tracer, kind);
		free(tracer->sources[kind].error);
	}
	landmarks_destroy(&tracer->landmarks);
	tep_free(tracer->tep);
	free(tracer->cpus);
	free(tracer);
}

/* Leave out the print format: only the fields matter, and the library warns. */
static void parse_fields(struct tracer *tracer, struct source *source,
			 const char *event, const char *text)
{
	const char *end = strstr(text, "print fmt:");
	int len = end ? end - text : (int)strlen(text);
	AUTO_FREE char *fields = xasprintf("%.*sprint fmt: \"\"\n", len, text);
	AUTO_FREE char *system =
		xasprintf("%.*s", (int)strcspn(event, "/"), event);

	tep_parse_format(tracer->tep, &source->format, fields, strlen(fields),
			 system);
}

/* Returns whether the format has all that take_sample() reads. */
static bool find_fields(struct source *source, enum event_kind kind)
{
	if (!source->format)
		return false;
	if (kind == EVENT_LOCK_WAIT || kind == EVENT_FAULT)
		return true;
	source->start = tep_find_field(source->format, "start");
	source->end = tep_find_field(source->format, "end");
	return source->start && source->end;
}

static char *read_format(struct tracer *tracer, const struct tracepoint *point)
{
	struct source *source = &tracer->sources[point->kind];
	const char *name = basename(point->event);
	AUTO_FREE char *text = NULL;

	if (!host_has(TRACEFS_EVENTS))
		return host_explain(TRACEFS_EVENTS, errno);

	text = host_read(TRACEFS_EVENTS "/%s/format", point->event);
	if (!text && errno != ENOENT)
		return host_explain(TRACEFS_EVENTS, errno);
	if (!text)
		return xasprintf("the kernel has no tracepoint %s", name);

	errno = 0;
	parse_fields(tracer, source, point->event, text);
	exit_if_out_of_memory();
	if (!find_fields(source, point->kind))
		return xasprintf("tracepoint %s has an unknown format", name);
	return NULL;
}

static int open_on_cpu(struct tracer *tracer, const struct tracepoint *point,
		       int nr)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.config = tracer->sources[point->kind].format->id,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN |
			       PERF_SAMPLE_RAW,
		.sample_max_stack = MAX_STACK_DEPTH,
		.exclude_callchain_user = 1,
		/* These two are frequent, and a stack would tell us nothing. */
		.exclude_callchain_kernel = point->kind == EVENT_AGING ||
					    point->kind == EVENT_FAULT,
		.watermark = 1,
		.wakeup_watermark = tracer->ring_bytes / 4,
		.disabled = 1,
	};
	int fd = syscall(SYS_perf_event_open, &attr, -1, nr, -1,
			 PERF_FLAG_FD_CLOEXEC);
	struct cpu *cpu = &tracer->cpus[nr];

	if (fd < 0 && errno == ENODEV) /* an offline CPU */
		return 0;
	if (fd < 0)
		return -errno;
	cpu->fds[point->kind] = fd;

	if (!cpu->ring) {
		void *ring = mmap(NULL, getpagesize() + tracer->ring_bytes,
				  PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		if (ring == MAP_FAILED)
			return -errno;
		cpu->ring = ring;
		cpu->ring_fd = fd;
	} else if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->ring_fd)) {
		return -errno;
	}
	if (point->filter &&
	    ioctl(fd, PERF_EVENT_IOC_SET_FILTER, point->filter))
		return -errno;
	if (ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		return -errno;
	return 0;
}

static void prepare(struct tracer *tracer)
{
	FILE *kallsyms = host_fopen("/proc/kallsyms");
	struct rlimit files;

	if (kallsyms) {
		landmarks_parse(&tracer->landmarks, kallsyms);
		fclose(kallsyms);
	}
	/* A descriptor per source and CPU can pass the usual soft limit. */
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static const struct tracepoint *find_tracepoint(enum event_kind kind,
						const char *arch)
{
	for (size_t i = 0; i < ARRAY_SIZE(tracepoints); i++) {
		const struct tracepoint *point = &tracepoints[i];

		if (point->kind != kind)
			continue;
		if (!point->arch || !strcmp(point->arch, arch))
			return point;
	}
	return NULL;
}

static char *open_source(struct tracer *tracer, enum event_kind kind)
{
	AUTO_FREE char *arch = host_arch();
	const struct tracepoint *point = find_tracepoint(kind, arch);
	char *error;
	int err = 0;

	if (!point)
		return xasprintf("%s has no tracepoint for %s", arch,
				 kind_names[kind]);

	error = read_format(tracer, point);
	if (error)
		return error;
	if (kind == EVENT_INVALIDATION)
		prepare(tracer);
	if (kind == EVENT_LOCK_WAIT && !tracer_has_stacks(tracer))
		return xstrdup("/proc/kallsyms gives no addresses");

	for (int nr = 0; !err && nr < tracer->nr_cpus; nr++)
		err = open_on_cpu(tracer, point, nr);
	if (!err)
		return NULL;
	close_source(tracer, kind);
	return host_explain("perf events", -err);
}

static void set_stopped(struct tracer *tracer, enum event_kind kind,
			bool stopped)
{
	unsigned long request = PERF_EVENT_IOC_ENABLE;

	if (tracer->sources[kind].stopped == stopped)
		return;
	tracer->sources[kind].stopped = stopped;
	if (stopped)
		request = PERF_EVENT_IOC_DISABLE;
	for (int i = 0; i < tracer->nr_cpus; i++)
		if (tracer->cpus[i].fds[kind] >= 0)
			ioctl(tracer->cpus[i].fds[kind], request, 0);
}

void tracer_stop_unused(struct tracer *tracer)
{
	for (int kind = 0; kind < NR_EVENT_KINDS; kind++) {
		set_stopped(tracer, kind, !tracer->sources[kind].wanted);
		tracer->sources[kind].wanted = false;
	}
}

const char *tracer_enable(struct tracer *tracer, enum event_kind kind)
{
	struct source *source = &tracer->sources[kind];

	if (!source->tried)
		source->error = open_source(tracer, kind);
	source->tried = true;
	source->wanted = true;
	set_stopped(tracer, kind, false);
	return source->error;
}

bool tracer_has_stacks(const struct tracer *tracer)
{
	return tracer->landmarks.nr;
}

static enum cause find_cause(struct tracer *tracer, struct stack stack,
			     uint32_t tid)
{
	enum cause cause = stack_cause(&tracer->landmarks, stack);

	if (cause != CAUSE_UNKNOWN)
		return cause;
	if (tid != tracer->named_tid || !tid) {
		AUTO_FREE char *comm = host_read("/proc/%u/comm", tid);

		tracer->named_tid = tid;
		tracer->named_cause = task_cause(comm);
	}
	return tracer->named_cause;
}

static uint64_t read_field(struct tep_format_field *field, const void *raw)
{
	uint64_t value = 0;
	uint32_t narrow;

	if (field->size == sizeof(value)) {
		memcpy(&value, raw + field->offset, sizeof(value));
		return value;
	}
	memcpy(&narrow, raw + field->offset, sizeof(narrow));
	return narrow;
}

/* The layout that our sample_type asks for. The raw record follows the stack. */
struct sample {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t depth;
	uint64_t addresses[];
};

/* A raw record starts with its tracepoint's id. NR_EVENT_KINDS if unknown. */
static enum event_kind kind_of(const struct tracer *tracer, const void *raw)
{
	enum event_kind kind;
	uint16_t id;

	memcpy(&id, raw, sizeof(id));
	for (kind = 0; kind < NR_EVENT_KINDS; kind++) {
		const struct tep_event *format = tracer->sources[kind].format;

		if (format && format->id == id)
			break;
	}
	return kind;
}

static void take_sample(struct tracer *tracer, struct cpu *cpu,
			const struct sample *sample)
{
	const void *raw = (const void *)&sample->addresses[sample->depth] +
			  sizeof(uint32_t);
	struct stack stack = { sample->addresses, sample->depth };
	struct event event = { .pid = sample->pid, .cause = CAUSE_UNKNOWN };
	const struct source *source;

	event.kind = kind_of(tracer, raw);
	if (event.kind == NR_EVENT_KINDS)
		return;
	source = &tracer->sources[event.kind];

	if (event.kind == EVENT_LOCK_WAIT) {
		if (sample->tid != cpu->last_tid ||
		    !stack_in_notifier(&tracer->landmarks, stack))
			return;
		event.range = cpu->last.range;
		event.cause = cpu->last.cause;
	} else if (event.kind != EVENT_FAULT) {
		event.range.start = read_field(source->start, raw);
		event.range.end = read_field(source->end, raw);
		if (event.kind == EVENT_AGING)
			event.cause = CAUSE_RECLAIM;
		else
			event.cause = find_cause(tracer, stack, sample->tid);
		cpu->last = event;
		cpu->last_tid = sample->tid;
	}
	tracer->deliver(&event, tracer->data);
}

static void drain(struct tracer *tracer, struct cpu *cpu)
{
	uint64_t head =
		__atomic_load_n(&cpu->ring->data_head, __ATOMIC_ACQUIRE);
	const char *data = (const char *)cpu->ring + getpagesize();
	/* As long as a record can be. */
	static uint64_t record[(UINT16_MAX + 1) / sizeof(uint64_t)];

	/* The kernel reports a loss only with the next event, which may not come. */
	if (head - cpu->ring->data_tail > tracer->ring_bytes - MAX_SAMPLE_BYTES)
		tracer->lost = MAX(tracer->lost, 1);

	for (uint64_t tail = cpu->ring->data_tail; tail < head;) {
		size_t offset = tail % tracer->ring_bytes;
		struct perf_event_header header;
		size_t unwrapped;

		memcpy(&header, data + offset, sizeof(header));
		unwrapped = MIN(header.size, tracer->ring_bytes - offset);
		memcpy(record, data + offset, unwrapped);
		memcpy((char *)record + unwrapped, data,
		       header.size - unwrapped);
		tail += header.size;
		__atomic_store_n(&cpu->ring->data_tail, tail, __ATOMIC_RELEASE);

		if (header.type == PERF_RECORD_SAMPLE)
			take_sample(tracer, cpu, (const void *)record);
		else if (header.type == PERF_RECORD_LOST)
			tracer->lost += record[LOST_COUNT_WORD];
	}
}

static void drain_all(struct tracer *tracer)
{
	for (int i = 0; i < tracer->nr_cpus; i++)
		if (tracer->cpus[i].ring)
			drain(tracer, &tracer->cpus[i]);
}

bool tracer_wait(struct tracer *tracer, uint64_t deadline_ns, int fd)
{
	AUTO_FREE struct pollfd *fds =
		xcalloc(tracer->nr_cpus + 1, sizeof(*fds));
	size_t nr = 0;

	fds[nr++] = (struct pollfd){ .fd = fd, .events = POLLIN };
	for (int i = 0; i < tracer->nr_cpus; i++)
		if (tracer->cpus[i].ring)
			fds[nr++] =
				(struct pollfd){ .fd = tracer->cpus[i].ring_fd,
						 .events = POLLIN };

	for (uint64_t now; (now = now_ns()) < deadline_ns; drain_all(tracer)) {
		int ms = MIN((deadline_ns - now) / 1000000 + 1, MAX_POLL_MS);

		if (poll(fds, nr, ms) < 0) {
			exit_if_out_of_memory();
			return false;
		}
		if (fds[0].revents || signals_pending())
			return false;
	}
	return true;
}

uint64_t tracer_flush(struct tracer *tracer)
{
	uint64_t lost;

	drain_all(tracer);
	lost = tracer->lost;
	tracer->lost = 0;
	return lost;
}
