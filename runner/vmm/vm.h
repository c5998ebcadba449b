/* SPDX-License-Identifier: GPL-2.0-only */
/* A small VMM. A process may have any number of VMs. */
#ifndef RUNNER_VMM_VM_H
#define RUNNER_VMM_VM_H

#include <linux/kvm.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "runner/guest/abi.h"
#include "runner/harness/util.h"

#define VM_MAX_SLOTS 16

/* What vm_create_with() can add to a VM. */
#define VM_DIRTY_RING 0x1U /* log through rings, with no bitmap in KVM */
#define VM_NESTED 0x2U /* vCPUs 0, 2 and so on run a nested guest */
#define VM_MTE 0x4U /* arm64's memory tags */
/* On x86, VM_NESTED with a hypervisor that maps a GiB of RAM in small pages. */
#define VM_NESTED_SMALL 0x8U

struct vm_slot {
	uint64_t gpa;
	uint64_t size; /* 0 if the slot is free */
	void *hva;
	uint32_t flags; /* KVM_MEM_* */
};

struct vcpu {
	struct vm *vm;
	unsigned int id;
	int fd;
	pid_t tid;
	struct kvm_run *run;
	struct guest_ctl *ctl;
	uint64_t ctl_gpa;

	/*
	 * Optional; set it while the vCPU is idle. Called on the vCPU's thread
	 * when KVM_RUN fails (@err, such as -EFAULT) or exits for anything but
	 * the doorbell (@err is 0; see @run). Return 0 to enter the guest
	 * again, or an error for vcpu_wait() to return quietly.
	 */
	int (*handle_exit)(struct vcpu *vcpu, int err);
	void *data; /* the scenario's own */

	atomic_ulong nr_exits; /* returns from KVM_RUN */
	atomic_ulong nr_full_rings; /* those that were for a full dirty ring */

	/* Private to vcpu.c. */
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool has_thread, busy, quit;
	int err;
};

struct vm {
	int kvm_fd;
	int fd;
	pid_t creator; /* the thread, which names the folder in debugfs */
	void *system; /* slot 0, at guest address 0: see runner/guest/layout.h */
	size_t system_size;
	size_t run_size;
	double ns_per_tick; /* of the guest's clock */
	uint64_t features; /* VM_* */
	struct dirty_rings *rings; /* with VM_DIRTY_RING */
	struct vm_slot slots[VM_MAX_SLOTS];
	unsigned int nr_vcpus;
	struct vcpu vcpus[];
};

/* What all vCPUs did in their last command. */
struct vm_result {
	uint64_t accesses;
	uint64_t wrong_bytes;
	uint64_t first_wrong_gpa;
	double accesses_per_s; /* summed over the vCPUs */
	double elapsed_ns; /* of the slowest */
	struct hist hist; /* in ticks */
};

/* The vCPUs start idle, each on its thread, with the system slot faulted in. */
int vm_create(struct vm **vmp, unsigned int nr_vcpus);
/* With VM_* features. One that the host lacks is an error. */
int vm_create_with(struct vm **vmp, unsigned int nr_vcpus, uint64_t features);
/* Also calls @prepare, for what KVM allows only before the first vCPU. */
int vm_create_prepared(struct vm **vmp, unsigned int nr_vcpus,
		       uint64_t features, int (*prepare)(struct vm *vm));
/* Such a step, for x86: it puts the local APICs in the kernel. */
int vm_create_local_apic(struct vm *vm);
/*
 * Takes NULL, and interrupts vCPUs that still run. Close the VM's counters and
 * any userfaultfd that may block a vCPU first.
 */
void vm_destroy(struct vm *vm);
/* Fault the system slot in again, after a change to the whole process. */
int vm_warm_up(struct vm *vm);

/*
 * Returns the slot's number. @gpa is GUEST_RAM or above. Slots need only be
 * aligned to host pages, and may alias each other in the host.
 */
int vm_add_slot(struct vm *vm, uint64_t gpa, void *hva, uint64_t size,
		uint32_t flags);
int vm_delete_slot(struct vm *vm, int slot);
int vm_set_dirty_logging(struct vm *vm, int slot, bool on);
/*
 * Fetch and clear. One bit per host page, rounded up to 64. A vCPU's writes are
 * sure to be in it only once it has left KVM_RUN. With rings, the first fetch
 * may hold pages of an earlier slot of that number.
 */
int vm_get_dirty_log(struct vm *vm, int slot, uint64_t *bitmap);

/* Give an idle vCPU a command, and return at once. */
void vcpu_start(struct vcpu *vcpu, const struct guest_cmd *cmd);
/* Ask a looping workload to finish, and return at once. */
void vcpu_stop(struct vcpu *vcpu);
/* If it is in KVM_RUN, make it leave and enter again. Returns at once. */
void vcpu_kick(struct vcpu *vcpu);
bool vcpu_is_busy(struct vcpu *vcpu);
/* Wait for the command to end. Its outcome is in ctl->result and ctl->hist. */
int vcpu_wait(struct vcpu *vcpu);
/* Go on with a command that handle_exit() ended with an error. */
void vcpu_resume(struct vcpu *vcpu);
/* Start and wait. */
int vcpu_run(struct vcpu *vcpu, const struct guest_cmd *cmd);
int vcpu_load(struct vcpu *vcpu, uint64_t gpa, uint64_t *value);
int vcpu_store(struct vcpu *vcpu, uint64_t gpa, uint64_t value);
/* The accesses of the running command so far. */
uint64_t vcpu_progress(const struct vcpu *vcpu);

/* The same for all vCPUs, which each take an equal run of the pages. */
void vm_start(struct vm *vm, const struct guest_cmd *cmd);
void vm_stop(struct vm *vm);
bool vm_is_busy(struct vm *vm);
/* @result may be NULL. */
int vm_wait(struct vm *vm, struct vm_result *result);
int vm_run(struct vm *vm, const struct guest_cmd *cmd,
	   struct vm_result *result);

#endif
