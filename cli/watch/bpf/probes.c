// SPDX-License-Identifier: GPL-2.0-only
/*
 * The BPF program. An invalidation marks the regions that it hits with its cause.
 * A fault is timed, and charged to what it met on the way or else to that mark.
 *
 * Nothing is attached to guest entries, exits or the scheduler, so a guest that
 * takes no fault runs none of this. In a fault, each read of the kernel's memory
 * counts: Linux 6.1 guards every one with six more instructions.
 */
#include "cli/watch/bpf/kernel.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "cli/watch/bpf/trip.h"
#include "cli/watch/bpf/verdict.h"

/* For a pointer whose type the verifier does not know. */
#define PROBE(member)                                                     \
	({                                                                \
		__u64 value = 0;                                          \
                                                                          \
		bpf_probe_read_kernel(&value, sizeof(member), &(member)); \
		(typeof(member))value;                                    \
	})

/*
 * arm64 cannot attach to a function's entry before Linux 6.4, except by a kprobe.
 * Its context starts with the argument registers, so @args serves for both.
 */
#ifdef WITH_KPROBES
#define ON_ENTRY(function) SEC("kprobe/" #function)
#define ON_RETURN(function) SEC("kretprobe/" #function)
#define READ(member) PROBE(member)
#else
#define ON_ENTRY(function) SEC("fentry/" #function)
#define ON_RETURN(function) SEC("fexit/" #function)
#define READ(member) (member)
#endif

#define HAS(type, member) bpf_core_field_exists(((type *)0)->member)
#define OUT_OF_LINE __attribute__((noinline))
#undef unlikely
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define GOLDEN_RATIO 0x9e3779b1
#define NR_TRIES 16
#define STACK_DEPTH 24
/* A kernel that cannot unwind gives a frame or two, which prove nothing. */
#define LEAST_STACK_DEPTH 4
/* For this long, a thread's invalidations of one shape share one stack trace. */
#define STACK_LASTS_NS 10000000
/* A longer invalidation has slept, or has work that the series would have too. */
#define SMALL_INVALIDATION_NS 100000

/* All CPUs read what is learnt, so they should seldom write it. */
#define LEARN_EVERY 16

/* The invalidation that a thread has in progress, or had last. */
struct invalidation {
	__u64 began_ns, traced_ns;
	__u64 pages_before;
	__u32 shape, cause;
	bool counted, contended;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct tables));
} unstall_tables SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct invalidation));
} unstall_threads SEC(".maps");

char licence[] SEC("license") = "GPL";

/* The helper of Linux 5.11, which older headers of libbpf lack. */
static struct task_struct *(*const current_task)(void) = (void *)158;

static __always_inline struct tables *get_tables(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&unstall_tables, &zero);
}

/*
 * Of the slots that @id may take, returns the first that starts with @holder. The
 * very first is nearly always the one, so a fault looks there itself. The search
 * is out of line, or the fault would pay for its registers.
 */
static OUT_OF_LINE void *search_slots(void *slots, __u64 size, int bits,
				      __u32 id, __u32 holder)
{
	__u32 index = id % (1U << bits), hash = id;

#pragma nounroll
	for (int i = 0; i < NR_TRIES; i++) {
		__u32 *slot = slots + index * size;

		if (*slot == holder)
			return slot;
		hash = hash * GOLDEN_RATIO + 1;
		index = hash >> (32 - bits);
	}
	return NULL;
}

/* If two race for a free slot, the loser takes another at its next event. */
static OUT_OF_LINE void *take_slot(struct tables *tables, void *slots,
				   __u64 size, int bits, __u32 id)
{
	__u32 *slot = search_slots(slots, size, bits, id, id);

	if (slot)
		return slot;
	slot = search_slots(slots, size, bits, id, 0);
	if (slot)
		*slot = id;
	else
		__sync_fetch_and_add(&tables->lost, 1);
	return slot;
}

static __always_inline struct vcpu_slot *find_vcpu(struct tables *tables,
						   __u32 tid)
{
	struct vcpu_slot *slot;

	if (!tables)
		return NULL;
	slot = &tables->vcpus[tid % NR_VCPU_SLOTS];
	if (unlikely(slot->tid != tid))
		return search_slots(tables->vcpus, sizeof(*slot),
				    VCPU_SLOT_BITS, tid, tid);
	return slot;
}

static __always_inline struct vcpu_slot *take_vcpu(struct tables *tables,
						   struct task_struct *task)
{
	__u32 tid = task->pid;
	struct vcpu_slot *slot;

	if (!tables)
		return NULL;
	slot = &tables->vcpus[tid % NR_VCPU_SLOTS];
	if (unlikely(slot->tid != tid)) {
		slot = take_slot(tables, tables->vcpus, sizeof(*slot),
				 VCPU_SLOT_BITS, tid);
		if (slot)
			slot->pid = task->tgid;
	}
	return slot;
}

static __always_inline struct vm_slot *take_vm(struct tables *tables, __u32 pid)
{
	struct vm_slot *slot;

	if (!tables || !pid)
		return NULL;
	slot = &tables->vms[pid % NR_VM_SLOTS];
	if (unlikely(slot->pid != pid))
		return take_slot(tables, tables->vms, sizeof(*slot),
				 VM_SLOT_BITS, pid);
	return slot;
}

/* Returns 0 once the process is exiting, and has given up its mm. */
static __always_inline __u32 pid_of(struct kvm *kvm)
{
	struct mm_struct *mm = READ(kvm->mm);
	struct task_struct *owner = READ(mm->owner);

	return READ(owner->tgid);
}

/* Faults */

/* Time on a run queue is left out of every stall: the command reads it itself. */
static __always_inline __u64 run_delay_ns(struct task_struct *task)
{
	return task->sched_info.run_delay;
}

static __always_inline __u64 less(__u64 ns, __u64 part_ns)
{
	return ns > part_ns ? ns - part_ns : 0;
}

/* @sums_ns is one of the slot's two arrays. */
static __always_inline void charge(struct vcpu_slot *slot, __u64 *sums_ns,
				   __u64 cause, __u64 ns)
{
	__u64 *count = slot->sums.nr_by_length, limit_ns = SHORTEST_LENGTH_NS;

	HIDE_FROM_COMPILER(cause);
	if (cause < NR_CAUSES)
		sums_ns[cause] += ns;
	if (ns > slot->worst_ns)
		slot->worst_ns = ns;

	for (int i = 1; i < NR_LENGTHS && ns >= limit_ns; i++, limit_ns *= 10)
		count++;
	(*count)++;
}

static __always_inline struct vcpu_slot *begin_fault(void)
{
	struct task_struct *task = current_task();
	struct vcpu_slot *slot = take_vcpu(get_tables(), task);

	if (!slot)
		return NULL;
	slot->met = CAUSE_UNKNOWN;
	slot->minor_faults = task->min_flt;
	slot->major_faults = task->maj_flt;
	slot->run_delay_ns = run_delay_ns(task);
	slot->fault_ns = bpf_ktime_get_ns();
	return slot;
}

/* Ends the fault, and returns what it cost. */
static __always_inline __u64 time_fault(struct tables *tables,
					struct task_struct *task,
					struct vcpu_slot *slot, __u64 now_ns)
{
	__u64 gap_ns = slot->fault_ns - slot->resumed_ns;
	__u64 delay_ns = run_delay_ns(task) - slot->run_delay_ns;
	__u64 ns = now_ns - slot->fault_ns;

	if (unlikely(!(++slot->sums.faults % LEARN_EVERY) ||
		     gap_ns < tables->round_trip.least_ns))
		learn_trips(tables, slot, gap_ns, ns);
	slot->fault_ns = 0;
	slot->resumed_ns = now_ns;
	if (unlikely(delay_ns))
		ns = less(ns, delay_ns);
	return ns + trip_cost(&tables->round_trip, gap_ns);
}

static __always_inline bool is_refault(struct task_struct *task,
				       struct vcpu_slot *slot)
{
	return task->min_flt == slot->minor_faults &&
	       task->maj_flt == slot->major_faults &&
	       slot->met == CAUSE_UNKNOWN;
}

static __always_inline void charge_refault(struct vm_slot *vm,
					   struct vcpu_slot *slot,
					   const struct fault *fault, __u64 ns)
{
	__u32 cause = vm ? refault_cause(vm, fault) : CAUSE_UNKNOWN;

	charge(slot, slot->sums.refault_ns, cause, ns);
}

/* @fault has what the architecture knows. */
static __always_inline __u32 judge_host_fault(struct vm_slot *vm,
					      struct task_struct *task,
					      struct vcpu_slot *slot,
					      struct fault *fault)
{
	fault->met = slot->met;
	if (task->maj_flt != slot->major_faults)
		fault->major = true;
	return vm ? host_fault_cause(vm, fault) : CAUSE_UNKNOWN;
}

/*
 * For a stall that any thread can have, in a fault or not. Returns the slot if the
 * thread runs a vCPU.
 */
static __always_inline struct vcpu_slot *begin_detour(enum cause cause)
{
	struct task_struct *task = current_task();
	struct vcpu_slot *slot;

	/* Only KVM registers these, for as long as the thread runs a vCPU. */
	if (!task->preempt_notifiers.first)
		return NULL;
	slot = take_vcpu(get_tables(), task);
	if (!slot)
		return NULL;

	slot->outside_fault = !slot->fault_ns;
	if (slot->outside_fault) {
		slot->met = cause;
		slot->run_delay_ns = run_delay_ns(task);
		slot->fault_ns = bpf_ktime_get_ns();
	}
	return slot;
}

static __always_inline int end_detour(enum cause cause)
{
	struct task_struct *task = current_task();
	struct vcpu_slot *slot;
	__u64 began_ns;

	if (!task->preempt_notifiers.first)
		return 0;
	slot = find_vcpu(get_tables(), task->pid);
	if (!slot || !slot->outside_fault)
		return 0;

	began_ns = slot->fault_ns;
	slot->fault_ns = 0;
	slot->outside_fault = false;
	if (began_ns && !slot->wait_ns)
		charge(slot, slot->sums.other_ns, cause,
		       less(bpf_ktime_get_ns() - began_ns,
			    run_delay_ns(task) - slot->run_delay_ns));
	return 0;
}

/*
 * The first try of an asynchronous fault gets here too, in the vCPU's thread. So
 * does KVM when it writes to the guest's clock, say, which is outside any fault.
 */
ON_ENTRY(handle_userfault) int begin_userfault(__u64 *args)
{
	struct vcpu_slot *slot = begin_detour(CAUSE_USERFAULTFD);

	if (slot)
		slot->met = CAUSE_USERFAULTFD;
	return 0;
}

ON_RETURN(handle_userfault) int end_userfault(__u64 *args)
{
	return end_detour(CAUSE_USERFAULTFD);
}

/*
 * A thread that has gone over memory.high reclaims, and is put to sleep, only after
 * its fault, on the way back into the guest.
 */
ON_ENTRY(psi_memstall_enter) int begin_memstall(__u64 *args)
{
	begin_detour(CAUSE_RECLAIM);
	return 0;
}

ON_ENTRY(psi_memstall_leave) int end_memstall(__u64 *args)
{
	return end_detour(CAUSE_RECLAIM);
}

#ifdef FOR_x86_64

static __always_inline void begin_wait(struct task_struct *task,
				       struct vcpu_slot *slot, __u64 since_ns)
{
	struct kvm_vcpu *vcpu = (void *)slot->vcpu;

	slot->wait_ns = since_ns;
	slot->wait_run_delay_ns = run_delay_ns(task);
	slot->wait_signal_exits = PROBE(vcpu->stat.signal_exits);
}

static __always_inline int end_fault(__u64 *args)
{
	struct fault fault = { .now_ns = bpf_ktime_get_ns() };
	struct task_struct *task = current_task();
	struct tables *tables = get_tables();
	struct vcpu_slot *slot = find_vcpu(tables, task->pid);
	struct kvm_page_fault *kvm_fault;
	struct kvm_vcpu *vcpu;
	struct kvm_memory_slot *memslot;
	__u32 nr_waits, cause;
	struct vm_slot *vm;
	__u64 ns;

	if (!slot || !slot->fault_ns)
		return 0;
	vcpu = (void *)args[0];
	kvm_fault = (void *)args[1];

	/* A device, a fault of the guest's own, or the end of a wait. */
	memslot = kvm_fault->slot;
	if (!memslot || kvm_fault->prefetch) {
		slot->fault_ns = 0;
		return 0;
	}
	ns = time_fault(tables, task, slot, fault.now_ns);
	nr_waits = vcpu->async_pf.queued;
	fault.region = kvm_fault->gfn >> (REGION_SHIFT - 12);
	vm = take_vm(tables, slot->pid);

	if (!nr_waits && !slot->nr_waits && is_refault(task, slot)) {
		if (unlikely(memslot->flags & KVM_MEM_LOG_DIRTY_PAGES)) {
			fault.logged = true;
			fault.write = kvm_fault->write;
		}
		charge_refault(vm, slot, &fault, ns);
		return 0;
	}

	/* Faults that the guest takes while it waits are part of that stall. */
	if (nr_waits && slot->wait_ns && nr_waits <= slot->nr_waits)
		return 0;
	fault.major = nr_waits > slot->nr_waits;
	cause = judge_host_fault(vm, task, slot, &fault);
	slot->nr_waits = nr_waits;

	if (!nr_waits) {
		/* The kernel may have skipped the probe that ends a wait. */
		slot->wait_ns = 0;
		charge(slot, slot->sums.other_ns, cause, ns);
	} else if (!slot->wait_ns) {
		slot->vcpu = (__u64)vcpu;
		slot->cause = cause;
		begin_wait(task, slot, fault.now_ns - ns);
	}
	return 0;
}

/* One for each kind of paging. Known devices bypass them all. */
#define WATCH_FAULTS(function)                               \
	ON_ENTRY(function) int begin_##function(__u64 *args) \
	{                                                    \
		begin_fault();                               \
		return 0;                                    \
	}                                                    \
	ON_RETURN(function) int end_##function(__u64 *args)  \
	{                                                    \
		return end_fault(args);                      \
	}

WATCH_FAULTS(kvm_tdp_page_fault)
WATCH_FAULTS(ept_page_fault)
WATCH_FAULTS(paging64_page_fault)
WATCH_FAULTS(paging32_page_fault)
WATCH_FAULTS(nonpaging_page_fault)

/* The vCPU's thread has mapped the page, and is about to tell the guest. */
SEC("raw_tp/kvm_async_pf_ready") int page_ready(__u64 *args)
{
	struct task_struct *task = current_task();
	struct tables *tables = get_tables();
	struct vcpu_slot *slot = find_vcpu(tables, task->pid);
	__u64 now_ns = bpf_ktime_get_ns(), ns;
	struct kvm_vcpu *vcpu;

	if (!slot || !slot->wait_ns)
		return 0;
	vcpu = (void *)slot->vcpu;
	ns = less(now_ns - slot->wait_ns,
		  run_delay_ns(task) - slot->wait_run_delay_ns);
	slot->wait_ns = 0;
	slot->resumed_ns = now_ns;

	/* This one is still queued. */
	slot->nr_waits = less(PROBE(vcpu->async_pf.queued), 1);

	/*
	 * Unless KVM just halted it, the guest has yet to take an interrupt and
	 * wake its task. The next fault pays for one round trip of that.
	 */
	if (!slot->nr_waits && !PROBE(vcpu->arch.apf.halted)) {
		slot->woken_ns = now_ns;
		ns += less(tables->wake_up.usual_ns,
			   tables->round_trip.usual_ns);
	}

	/* If the VMM took the thread meanwhile, the VM may have been paused. */
	if (PROBE(vcpu->stat.signal_exits) == slot->wait_signal_exits)
		charge(slot, slot->sums.other_ns, slot->cause, ns);
	if (slot->nr_waits)
		begin_wait(task, slot, now_ns);
	return 0;
}

/* As when the guest takes a CPU offline, which may then never fault again. */
ON_RETURN(kvm_clear_async_pf_completion_queue) int cancel_waits(__u64 *args)
{
	struct vcpu_slot *slot = find_vcpu(get_tables(), current_task()->pid);

	if (slot) {
		slot->wait_ns = 0;
		slot->nr_waits = 0;
	}
	return 0;
}

static __always_inline __u64 pages_mapped(struct kvm *kvm)
{
	return kvm->stat.pages_4k.counter + (kvm->stat.pages_2m.counter << 9) +
	       (kvm->stat.pages_1g.counter << 18);
}

#else /* arm64 */

static __always_inline __u64 device_exits(struct kvm_vcpu *vcpu)
{
	return READ(vcpu->stat.mmio_exit_user) +
	       READ(vcpu->stat.mmio_exit_kernel);
}

/* The slot that the VM looked up last is this fault's, but for a race. */
static __always_inline bool is_logged(struct kvm_vcpu *vcpu, __u64 address)
{
	struct kvm *kvm = READ(vcpu->kvm);
	struct kvm_memslots *memslots = READ(kvm->memslots[0]);
	struct kvm_memory_slot *memslot =
		(void *)READ(memslots->last_used_slot.counter);
	struct tables *tables = get_tables();

	if (!tables || !(PROBE(memslot->flags) & KVM_MEM_LOG_DIRTY_PAGES))
		return false;
	return (address >> tables->page_shift) - PROBE(memslot->base_gfn) <
	       PROBE(memslot->npages);
}

ON_ENTRY(kvm_handle_guest_abort) int begin_abort(__u64 *args)
{
	struct kvm_vcpu *vcpu = (void *)args[0];
	struct vcpu_slot *slot = begin_fault();

	if (slot) {
		slot->vcpu = (__u64)vcpu;
		slot->device_exits = device_exits(vcpu);
	}
	return 0;
}

ON_RETURN(kvm_handle_guest_abort) int end_abort(__u64 *args)
{
	struct task_struct *task = current_task();
	struct tables *tables = get_tables();
	struct vcpu_slot *slot = find_vcpu(tables, task->pid);
	struct fault fault = { .now_ns = bpf_ktime_get_ns() };
	struct kvm_vcpu *vcpu;
	__u64 esr, address, ns;
	struct vm_slot *vm;

	if (!slot || !slot->fault_ns)
		return 0;
#ifdef WITH_KPROBES
	vcpu = (void *)slot->vcpu;
#else
	vcpu = (void *)args[0];
#endif
	if (device_exits(vcpu) != slot->device_exits) {
		slot->fault_ns = 0;
		return 0;
	}

	esr = READ(vcpu->arch.fault.esr_el2);
	address = HPFAR_ADDRESS(READ(vcpu->arch.fault.hpfar_el2));
	fault.region = address >> REGION_SHIFT;
	fault.write = ESR_CLASS(esr) == ESR_CLASS_DATA_ABORT &&
		      (esr & ESR_WRITE);
	ns = time_fault(tables, task, slot, fault.now_ns);
	vm = take_vm(tables, slot->pid);

	if (is_refault(task, slot)) {
		fault.aged = ESR_STATUS(esr) == ESR_STATUS_ACCESS;
		fault.logged = fault.write && is_logged(vcpu, address);
		charge_refault(vm, slot, &fault, ns);
	} else {
		charge(slot, slot->sums.other_ns,
		       judge_host_fault(vm, task, slot, &fault), ns);
	}
	return 0;
}

#endif

/* Invalidations */

/*
 * Returns 1 + the index of the landmark around @address, or 0. It is not static,
 * so that the verifier goes through it once, and not for each frame.
 */
OUT_OF_LINE int find_landmark(__u64 address)
{
	struct tables *tables = get_tables();
	__u32 index = 0;

	if (!tables)
		return 0;
#pragma unroll
	for (__u32 step = NR_LANDMARKS / 2; step; step /= 2)
		if (index + step < tables->nr_landmarks &&
		    tables->landmarks[index + step].start <= address)
			index += step;

	if (address < tables->landmarks[index].start ||
	    address >= tables->landmarks[index].end)
		return 0;
	return 1 + index;
}

/* The innermost motive on the stack, or failing that the innermost means. */
static __always_inline __u32 stack_cause(void *context)
{
	struct tables *tables = get_tables();
	__u64 stack[STACK_DEPTH];
	__u32 cause = CAUSE_OTHER;

	if (!tables || !tables->nr_landmarks ||
	    bpf_get_stack(context, stack, sizeof(stack), 0) <
		    LEAST_STACK_DEPTH * (long)sizeof(stack[0]))
		return current_task()->flags & PF_MEMALLOC ? CAUSE_RECLAIM :
							     CAUSE_UNKNOWN;

#pragma nounroll
	for (int i = 0; i < STACK_DEPTH && stack[i]; i++) {
		__u32 found = find_landmark(stack[i]);
		const struct landmark *landmark =
			&tables->landmarks[(found - 1) % NR_LANDMARKS];

		if (!found)
			continue;
		if (landmark->is_motive)
			return landmark->cause;
		if (cause == CAUSE_OTHER)
			cause = landmark->cause;
	}
	return cause;
}

static __always_inline struct invalidation *find_invalidation(void)
{
	__u32 tid = current_task()->pid;

	return bpf_map_lookup_elem(&unstall_threads, &tid);
}

static __always_inline bool mmu_lock_is_held(struct mmu_notifier *notifier)
{
	struct kvm *kvm = NULL;

	if (!HAS(struct kvm, mmu_lock.raw_lock.cnts))
		return false;
	kvm = (void *)notifier - (__u64)&kvm->mmu_notifier;
	return PROBE(kvm->mmu_lock.raw_lock.cnts.counter);
}

/* Finds the cause here, where the time for it is not spent under mmu_lock. */
ON_ENTRY(kvm_mmu_notifier_invalidate_range_start) int notified(__u64 *args)
{
	struct invalidation *invalidation = find_invalidation();
	struct mmu_notifier_range *range = (void *)args[1];
	struct task_struct *task = current_task();
	__u32 shape, tag;
	__u64 now_ns;

	if (!invalidation) {
		struct invalidation blank = {};
		__u32 tid = task->pid;

		bpf_map_update_elem(&unstall_threads, &tid, &blank, BPF_ANY);
		invalidation = find_invalidation();
		if (!invalidation)
			return 0;
	}
	invalidation->counted = false;

	if (HAS(struct kvm, stage2_stats)) {
		tag = MMU_NOTIFIER_CAUSE(READ(range->flags));
		invalidation->cause = tag ? tag - 1 : CAUSE_OTHER;
		return 0;
	}

	shape = READ(range->event) << 1 | (task->flags & PF_MEMALLOC) |
		(READ(range->end) - READ(range->start) >= 1 << REGION_SHIFT);
	now_ns = bpf_ktime_get_ns();
	if (shape != invalidation->shape ||
	    now_ns - invalidation->traced_ns > STACK_LASTS_NS) {
		invalidation->cause = stack_cause(args);
		invalidation->shape = shape;
		invalidation->traced_ns = now_ns;
	}
	invalidation->began_ns = now_ns;
	invalidation->contended = mmu_lock_is_held((void *)args[0]);
	return 0;
}

/* A long range is rounded out to whole words of marks. */
static __always_inline void mark(struct vm_slot *vm, __u64 gfn, __u64 nr_pages,
				 __u64 cause)
{
	struct tables *tables = get_tables();
	struct fault fault = { .now_ns = bpf_ktime_get_ns() };
	__u64 first, last, shift;

	HIDE_FROM_COMPILER(cause);
	if (!tables || cause >= NR_CAUSES)
		return;
	vm->acted_ns[cause] = fault.now_ns;
	vm->last_cause = cause;

	shift = REGION_SHIFT - tables->page_shift;
	first = gfn >> shift;
	last = (gfn + nr_pages - 1) >> shift;
	fault.region = first;
	if (cause == CAUSE_COPY_ON_WRITE && mark_outlasts_copy(vm, &fault))
		return;
	if (last - first < 8) {
#pragma nounroll
		for (int i = 0; i < 8 && first + i <= last; i++)
			vm->marks[(first + i) % NR_REGIONS] = 1 + cause;
		return;
	}

	first /= 8;
	last /= 8;
#pragma nounroll
	for (int i = 0; i < NR_REGIONS / 8 && first + i <= last; i++)
		vm->mark_words[(first + i) % (NR_REGIONS / 8)] =
			(1 + cause) * 0x0101010101010101;
}

static __always_inline bool has_merged_pages(struct kvm *kvm)
{
	struct mm_struct *mm = READ(kvm->mm);

	return HAS(struct mm_struct, ksm_merging_pages) &&
	       READ(mm->ksm_merging_pages);
}

/* An invalidation by a vCPU that is in a fault is part of that fault. */
static __always_inline __u32 meet(struct kvm *kvm, __u32 cause)
{
	struct vcpu_slot *slot = find_vcpu(get_tables(), current_task()->pid);

	if (!slot || !slot->fault_ns)
		return cause;
	if (cause == CAUSE_OTHER) {
		cause = CAUSE_COPY_ON_WRITE;
		if (!HAS(struct kvm, stage2_stats) && has_merged_pages(kvm))
			cause = CAUSE_KSM;
	}
	/* A fault splits a huge page only to move or to reclaim its parts. */
	if (slot->met == CAUSE_UNKNOWN || slot->met == CAUSE_SPLIT)
		slot->met = cause;
	return cause;
}

/*
 * For each memory slot that an invalidation hits, unless KVM skips it. The VM's
 * mmu_lock is held, and covers its sums too.
 */
ON_ENTRY(kvm_unmap_gfn_range) int begin_unmap(__u64 *args)
{
	struct invalidation *invalidation = find_invalidation();
	struct kvm_gfn_range *range = (void *)args[1];
	struct kvm *kvm = (void *)args[0];
	struct vm_slot *vm = take_vm(get_tables(), pid_of(kvm));
	__u64 gfn, nr_pages, cause;

	if (!invalidation || !vm)
		return 0;
	gfn = READ(range->start);
	nr_pages = READ(range->end) - gfn;

	cause = invalidation->cause;
	HIDE_FROM_COMPILER(cause);
	if (cause >= NR_INVALIDATION_CAUSES)
		return 0;
	if (!invalidation->counted) {
		vm->sums.invalidations[cause]++;
		vm->sums.lock_waits += invalidation->contended;
		invalidation->counted = true;
	}
#ifdef FOR_x86_64
	invalidation->pages_before = pages_mapped(kvm);
#else
	/* arm64 does not count what it has mapped, so this is a ceiling. */
	vm->sums.pages_dropped[cause] += nr_pages;
#endif
	mark(vm, gfn, nr_pages, meet(kvm, cause));
	return 0;
}

#ifdef FOR_x86_64
static __always_inline void time_protect(struct vm_slot *vm,
					 struct invalidation *invalidation)
{
	__u64 ns = bpf_ktime_get_ns() - invalidation->began_ns;

	if (ns < SMALL_INVALIDATION_NS)
		vm->sums.protect_ns += ns;
	/* The next memory slot, if there is one, begins here. */
	invalidation->began_ns += ns;
}

ON_RETURN(kvm_unmap_gfn_range) int end_unmap(__u64 *args)
{
	struct invalidation *invalidation = find_invalidation();
	struct kvm *kvm = (void *)args[0];
	struct vm_slot *vm = take_vm(get_tables(), pid_of(kvm));
	__u64 cause;

	if (!invalidation || !vm)
		return 0;
	cause = invalidation->cause;
	HIDE_FROM_COMPILER(cause);
	if (cause < NR_INVALIDATION_CAUSES)
		vm->sums.pages_dropped[cause] +=
			less(invalidation->pages_before, pages_mapped(kvm));
	if (cause == CAUSE_PROTECT && invalidation->began_ns)
		time_protect(vm, invalidation);
	return 0;
}
#endif

ON_ENTRY(kvm_arch_commit_memory_region) int slot_changed(__u64 *args)
{
	struct kvm_memory_slot *old = (void *)args[1];
	struct vm_slot *vm = take_vm(get_tables(), pid_of((void *)args[0]));
	__u64 gfn = READ(old->base_gfn), nr_pages = READ(old->npages);
	__u32 change = args[3], cause = CAUSE_MEMSLOT;

	if (!vm || change == KVM_MR_CREATE)
		return 0;
	/* Logging is the only flag that can change. Its end drops mappings too. */
	if (change == KVM_MR_FLAGS_ONLY)
		cause = CAUSE_DIRTY_LOG;
#ifdef FOR_x86_64
	/* x86 drops the mappings of all slots. */
	if (cause == CAUSE_MEMSLOT)
		nr_pages = (__u64)NR_REGIONS << REGION_SHIFT;
#endif
	mark(vm, gfn, nr_pages, cause);
	return 0;
}

ON_ENTRY(kvm_age_gfn) int aging(__u64 *args)
{
	struct kvm_gfn_range *range = (void *)args[1];
	struct vm_slot *vm = take_vm(get_tables(), pid_of((void *)args[0]));

	if (vm)
		__sync_fetch_and_add(&vm->sums.pages_aged,
				     READ(range->end) - READ(range->start));
	return 0;
}
