/* SPDX-License-Identifier: GPL-2.0-only */
/* Loads the BPF program, and reads what it has summed. */
#ifndef UNSTALL_PROBES_H
#define UNSTALL_PROBES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "cli/watch/bpf/tables.h"

struct probes;

struct vcpu_copy {
	struct vcpu_slot slot;
	uint64_t started; /* its thread, or 0 if that ended before we saw it */
};

/*
 * Returns NULL and sets *@why if it cannot. @patched says that the kernel has the
 * series' counters. Only our descriptors hold the program, so it ends with us.
 */
struct probes *probes_attach(bool patched, char **why);
void probes_detach(struct probes *probes);

/*
 * Copies the vCPUs' slots, sweeps old marks, and frees the slots of threads and
 * processes that have gone. Returns how many events have found no slot since the
 * last call, plus one for each vCPU's slot that a reused id has spoilt.
 */
uint64_t probes_read(struct probes *probes);

/* As of that call. */
const struct vcpu_copy *probes_vcpus(const struct probes *probes, size_t *nr);
/* Zeroes for a process to which nothing has happened. */
struct vm_sums probes_vm(const struct probes *probes, pid_t pid);

/* Whether it can tell the cause of an invalidation. */
bool probes_know_causes(const struct probes *probes);
/* Whether the pages that it counts as dropped include some that were not mapped. */
bool probes_overcount_drops(void);

#endif
