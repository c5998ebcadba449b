/* SPDX-License-Identifier: GPL-2.0-only */
/* A VM's folder in debugfs: its counters, the checker and the test hooks. */
#ifndef RUNNER_MEASURE_DEBUGFS_H
#define RUNNER_MEASURE_DEBUGFS_H

#include "runner/vmm/vm.h"

struct checker_counts {
	uint64_t checked;
	uint64_t skipped;
	uint64_t violations;
};

/* All quiet: -ENOENT means that this kernel lacks the file. */
int debugfs_read(const struct vm *vm, const char *file, char *text,
		 size_t size);
int debugfs_read_field(const struct vm *vm, const char *file, const char *key,
		       uint64_t *value);
int debugfs_write(const struct vm *vm, const char *file, const char *fmt, ...)
	PRINTF_LIKE(3, 4);

/*
 * Also waits for any forked child to let go of the VM. Until then, the next VM on
 * the same descriptor would get no folder. This reports its error.
 */
int debugfs_destroy_vm(struct vm *vm);

/* Check every second-stage entry now, then read the VM's totals. */
int checker_sweep(const struct vm *vm, struct checker_counts *counts);
/* Whether there is a checker that can see this VM's tables. pKVM hides them. */
bool checker_covers(const struct vm *vm);

/* The hooks that stop a fault or an invalidation halfway. */
#define HOOK_FAULT "hold_fault"
#define HOOK_INVALIDATION "hold_invalidation"
/* The reason for a skip where the hooks, or the checker, are missing. */
#define NO_HOOKS "needs root and CONFIG_KVM_PROVE_STAGE2"
/* The hook that ends the held invalidations in the middle of a retry check. */
#define HOOK_CLOSE "close_in_check"

bool hook_exists(const struct vm *vm, const char *hook);
bool hook_reads(const struct vm *vm, const char *hook, const char *state);

/* These report their errors. An armed hook stops what next comes to @gpa. */
int hook_arm(const struct vm *vm, const char *hook, uint64_t gpa);
int hook_release(const struct vm *vm, const char *hook);
int hook_wait_until_held(const struct vm *vm, const char *hook);

#endif
