// SPDX-License-Identifier: GPL-2.0-only
#include "cli/watch/probes.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/host/files.h"
#include "cli/util/text.h"
#include "cli/watch/landmarks.h"
#include "cli/watch/marks.h"
#include "cli/watch/threads.h"

#define MAX_PROGRAMS 24
#define INITIAL_PID_NAMESPACE 0xeffffffc
/* Far above any fault, and far from overflowing. */
#define UNSEEN_NS NSEC_PER_SEC

extern const char bpf_with_trampolines[], bpf_with_trampolines_end[];
extern const char bpf_with_kprobes[], bpf_with_kprobes_end[];

struct probes {
	struct bpf_object *object;
	struct bpf_link *links[MAX_PROGRAMS];
	size_t nr_links;
	bool patched;

	struct tables *tables;
	uint64_t lost;
	struct vcpu_copy *copies;
	size_t nr_copies;
	/* When each slot's thread or process started, or 0 until we see it. */
	uint64_t vcpu_started[NR_VCPU_SLOTS], vm_started[NR_VM_SLOTS];
};

static int print_if_asked(enum libbpf_print_level level, const char *format,
			  va_list args)
{
	if (level != LIBBPF_WARN || !getenv("UNSTALL_DEBUG"))
		return 0;
	return vfprintf(stderr, format, args);
}

static bool is_needed(const struct probes *probes, struct bpf_program *program)
{
	const char *name = bpf_program__name(program);

	if (!strcmp(name, "aging"))
		return !probes->patched;
	if (text_ends_with(name, "_userfault"))
		return host_has("/proc/sys/vm/unprivileged_userfaultfd");
	if (text_ends_with(name, "_memstall"))
		return host_has("/proc/pressure/memory");
	return true;
}

static int map_tables(struct probes *probes)
{
	int fd = bpf_object__find_map_fd_by_name(probes->object,
						 "unstall_tables");
	struct tables *tables = mmap(NULL, sizeof(*tables),
				     PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (tables == MAP_FAILED)
		return -errno;
	/* A child that is left behind a stuck VMM must not keep the map. */
	madvise(tables, sizeof(*tables), MADV_DONTFORK);
	probes->tables = tables;
	return 0;
}

static void describe_host(struct probes *probes)
{
	struct tables *tables = probes->tables;
	FILE *kallsyms;

	tables->page_shift = __builtin_ctz(getpagesize());
	tables->round_trip.least_ns = UNSEEN_NS;
	tables->wake_up.least_ns = UNSEEN_NS;

	/* The series tags each invalidation with its cause. */
	if (probes->patched)
		return;
	kallsyms = host_fopen("/proc/kallsyms");
	if (kallsyms) {
		tables->nr_landmarks =
			landmarks_parse(tables->landmarks, kallsyms);
		fclose(kallsyms);
	}
}

/*
 * Goes backwards. A probe that ends something follows the one that begins it, so
 * nothing begins whose end would be missed.
 */
static int attach_programs(struct probes *probes)
{
	struct bpf_program *programs[MAX_PROGRAMS], *program;
	size_t nr = 0;

	bpf_object__for_each_program(
		program, probes->object) if (is_needed(probes, program) &&
					     nr < MAX_PROGRAMS)
		programs[nr++] = program;

	while (nr--) {
		struct bpf_link *link = bpf_program__attach(programs[nr]);
		int err = libbpf_get_error(link);

		if (err)
			return err;
		probes->links[probes->nr_links++] = link;
	}
	return 0;
}

static int load(struct probes *probes, const char *start, const char *end)
{
	struct bpf_object *object =
		bpf_object__open_mem(start, end - start, NULL);
	int err = libbpf_get_error(object);
	struct bpf_program *program;

	if (err)
		return err;
	probes->object = object;
	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program, is_needed(probes, program));

	err = bpf_object__load(object);
	if (err)
		return err;
	err = map_tables(probes);
	if (err)
		return err;
	describe_host(probes);
	return attach_programs(probes);
}

static int try_build(struct probes **result, bool patched, const char *start,
		     const char *end)
{
	struct probes *probes = xcalloc(1, sizeof(*probes));
	int err;

	probes->patched = patched;
	err = load(probes, start, end);
	if (err)
		probes_detach(probes);
	else
		*result = probes;
	return err;
}

static bool is_empty(const char *start, const char *end)
{
	return start == end;
}

static const char *find_obstacle(void)
{
	AUTO_FREE char *lockdown = host_read("/sys/kernel/security/lockdown");
	AUTO_FREE char *path = host_path("/proc/self/ns/pid");
	struct stat namespace;

	if (is_empty(bpf_with_trampolines, bpf_with_trampolines_end))
		return "that works only on x86-64 and arm64";
	if (!host_has("/sys/kernel/btf/vmlinux"))
		return "the kernel has no BTF (CONFIG_DEBUG_INFO_BTF)";
	if (lockdown && strstr(lockdown, "[confidentiality]"))
		return "the kernel is locked down";
	/* The program's pids would match none of ours, and all would look well. */
	if (!stat(path, &namespace) &&
	    namespace.st_ino != INITIAL_PID_NAMESPACE)
		return "this is not the host's pid namespace";
	return NULL;
}

struct probes *probes_attach(bool patched, char **why)
{
	/* Before Linux 5.11, maps count as locked memory. */
	const struct rlimit unlimited = { RLIM_INFINITY, RLIM_INFINITY };
	const char *obstacle = find_obstacle();
	struct probes *probes = NULL;
	char words[128];
	int err;

	if (obstacle) {
		*why = xstrdup(obstacle);
		return NULL;
	}

	libbpf_set_print(print_if_asked);
	setrlimit(RLIMIT_MEMLOCK, &unlimited);
	err = try_build(&probes, patched, bpf_with_trampolines,
			bpf_with_trampolines_end);
	if (err && !is_empty(bpf_with_kprobes, bpf_with_kprobes_end))
		err = try_build(&probes, patched, bpf_with_kprobes,
				bpf_with_kprobes_end);

	if (err == -EPERM) {
		*why = xstrdup("permission denied (needs root)");
	} else if (err) {
		libbpf_strerror(err, words, sizeof(words));
		*why = xasprintf(
			"the BPF program does not load: %s (UNSTALL_DEBUG=1 says more)",
			words);
	}
	return probes;
}

void probes_detach(struct probes *probes)
{
	if (!probes)
		return;
	while (probes->nr_links)
		bpf_link__destroy(probes->links[--probes->nr_links]);
	if (probes->tables)
		munmap(probes->tables, sizeof(*probes->tables));
	bpf_object__close(probes->object);
	free(probes->copies);
	free(probes);
}

/*
 * A slot starts with the id of a thread of process @pid. Frees it, and returns true,
 * unless that is still the thread that we first saw there.
 */
static bool free_if_gone(__u32 *slot, size_t size, pid_t pid, uint64_t *started)
{
	uint64_t now = thread_started(pid, *slot);

	if (!*started)
		*started = now;
	if (now && now == *started)
		return false;
	*started = 0;
	/* The id goes last: without it, the slot is anyone's. */
	memset(slot + 1, 0, size - sizeof(*slot));
	__atomic_store_n(slot, 0, __ATOMIC_RELEASE);
	return true;
}

/*
 * The program knows a thread only by its id. If another has taken that, the slot may
 * hold the time of two VMs, which we cannot part. Then this returns false.
 */
static bool copy_vcpu(struct vcpu_copy *copy, struct vcpu_slot *slot,
		      uint64_t *started)
{
	/* Copy first: a thread that is there afterwards had the slot to itself. */
	*copy = (struct vcpu_copy){ *slot, *started };
	copy->slot.worst_ns =
		__atomic_exchange_n(&slot->worst_ns, 0, __ATOMIC_RELAXED);
	if (free_if_gone(&slot->tid, sizeof(*slot), slot->pid, started))
		return !thread_id_is_taken(copy->slot.tid);
	copy->started = *started;
	return true;
}

uint64_t probes_read(struct probes *probes)
{
	uint64_t lost_before = probes->lost, nr_spoilt = 0;

	free(probes->copies);
	probes->copies = NULL;
	probes->nr_copies = 0;

	for (size_t i = 0; i < NR_VCPU_SLOTS; i++) {
		struct vcpu_slot *slot = &probes->tables->vcpus[i];
		struct vcpu_copy copy;

		if (!slot->tid || !slot->pid)
			continue;
		if (!copy_vcpu(&copy, slot, &probes->vcpu_started[i])) {
			nr_spoilt++;
			continue;
		}
		probes->copies =
			xgrow(probes->copies, probes->nr_copies, sizeof(copy));
		probes->copies[probes->nr_copies++] = copy;
	}
	for (size_t i = 0; i < NR_VM_SLOTS; i++) {
		struct vm_slot *slot = &probes->tables->vms[i];

		if (!slot->pid)
			continue;
		marks_sweep(slot, now_ns());
		free_if_gone(&slot->pid, sizeof(*slot), slot->pid,
			     &probes->vm_started[i]);
	}

	probes->lost = probes->tables->lost;
	return probes->lost - lost_before + nr_spoilt;
}

const struct vcpu_copy *probes_vcpus(const struct probes *probes, size_t *nr)
{
	*nr = probes->nr_copies;
	return probes->copies;
}

struct vm_sums probes_vm(const struct probes *probes, pid_t pid)
{
	for (size_t i = 0; i < NR_VM_SLOTS; i++)
		if (probes->tables->vms[i].pid == (__u32)pid)
			return probes->tables->vms[i].sums;
	return (struct vm_sums){};
}

bool probes_know_causes(const struct probes *probes)
{
	return probes->patched || probes->tables->nr_landmarks;
}

bool probes_overcount_drops(void)
{
	return strcmp(NATIVE_ARCH, "x86_64") != 0;
}
