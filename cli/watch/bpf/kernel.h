/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the BPF program needs of the kernel. libbpf finds each member by its name
 * in the running kernel's BTF, so neither order nor completeness matters.
 */
#ifndef UNSTALL_BPF_KERNEL_H
#define UNSTALL_BPF_KERNEL_H

#include <stdbool.h>
#include <stddef.h>

/* Linux's own headers need those of an architecture, and BPF has none. */
typedef unsigned char __u8;
typedef unsigned short __u16, __be16;
typedef unsigned int __u32, __be32, __wsum;
typedef unsigned long long __u64;
typedef int __s32;
typedef long long __s64;

#define BPF_MAP_TYPE_ARRAY 2
#define BPF_MAP_TYPE_LRU_HASH 9
#define BPF_F_MMAPABLE (1 << 10)
#define BPF_ANY 0

#define PF_MEMALLOC 0x00000800
#define KVM_MEM_LOG_DIRTY_PAGES 1
#define KVM_MR_CREATE 0
#define KVM_MR_FLAGS_ONLY 3

/* The series: enum mmu_notifier_cause, whose 0 is "other", in a range's flags. */
#define MMU_NOTIFIER_CAUSE(flags) (((flags) >> 8) & 0xf)

#define ESR_CLASS(esr) (((esr) >> 26) & 0x3f)
#define ESR_CLASS_DATA_ABORT 0x24
#define ESR_WRITE (1 << 6)
#define ESR_STATUS(esr) ((esr) & 0x3c)
#define ESR_STATUS_ACCESS 0x08
#define HPFAR_ADDRESS(hpfar) (((hpfar) & ~0xfULL) << 8)

#pragma clang attribute push(__attribute__((preserve_access_index)), \
			     apply_to = record)

typedef struct {
	int counter;
} atomic_t;

typedef struct {
	__s64 counter;
} atomic64_t;

struct qrwlock {
	atomic_t cnts;
};

typedef struct {
	struct qrwlock raw_lock;
} rwlock_t;

struct sched_info {
	__u64 run_delay;
};

struct hlist_head {
	void *first;
};

struct task_struct {
	unsigned int flags;
	int pid, tgid;
	unsigned long min_flt, maj_flt;
	struct sched_info sched_info;
	struct hlist_head preempt_notifiers;
};

struct mm_struct {
	struct task_struct *owner;
	unsigned long ksm_merging_pages;
};

struct mmu_notifier {
	struct mm_struct *mm;
};

enum mmu_notifier_event {
	MMU_NOTIFY_UNMAP
};

struct mmu_notifier_range {
	struct mm_struct *mm;
	unsigned long start, end;
	unsigned int flags;
	enum mmu_notifier_event event;
};

struct kvm_memory_slot {
	__u64 base_gfn;
	unsigned long npages;
	__u32 flags;
};

struct kvm_memslots {
	atomic64_t last_used_slot;
};

struct kvm_gfn_range {
	__u64 start, end;
};

struct kvm_vm_stat {
	atomic64_t pages_4k, pages_2m, pages_1g;
};

struct kvm {
	rwlock_t mmu_lock;
	struct mm_struct *mm;
	struct kvm_memslots *memslots[1];
	struct mmu_notifier mmu_notifier;
	struct kvm_vm_stat stat;
	void *stage2_stats;
};

struct kvm_vcpu_stat {
	__u64 signal_exits, mmio_exit_user, mmio_exit_kernel;
};

struct kvm_vcpu_fault_info {
	__u64 esr_el2, hpfar_el2;
};

struct kvm_vcpu_arch {
	struct kvm_vcpu_fault_info fault;
	struct {
		bool halted;
	} apf;
};

struct kvm_vcpu {
	struct kvm *kvm;
	struct {
		__u32 queued;
	} async_pf;
	struct kvm_vcpu_arch arch;
	struct kvm_vcpu_stat stat;
};

struct kvm_page_fault {
	bool prefetch, write;
	__u64 gfn;
	struct kvm_memory_slot *slot;
};

#pragma clang attribute pop

#endif
