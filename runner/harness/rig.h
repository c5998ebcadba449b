/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The usual set-up of a scenario: one VM with its RAM at GUEST_RAM and its
 * counters, measured phase by phase.
 */
#ifndef RUNNER_HARNESS_RIG_H
#define RUNNER_HARNESS_RIG_H

#include "runner/harness/options.h"
#include "runner/host/memory.h"
#include "runner/measure/counters.h"

#define RIG_MAX_PHASES 16

/* The size of the pages in which a nested guest's hypervisor maps its RAM. */
enum rig_nesting {
	NESTING_NONE,
	NESTING_HUGE,
	NESTING_SMALL
};

extern const char *const rig_nesting_names[];

struct rig_options {
	uint64_t backings; /* an OPT_LIST of enum backing_type */
	uint64_t size;
	uint64_t nr_vcpus;
	uint64_t nr_repeats;
	uint64_t nesting; /* an OPT_CHOICE of enum rig_nesting */
	/* Both optional: see vm_create_prepared(). */
	uint64_t features;
	int (*prepare_vm)(struct vm *vm);
	/* Optional: what to count instead of the usual, ending with NULL. */
	const char *const *counters;
};

/* The entries of an option table that fill a struct rig_options. */
/* clang-format off */
#define RIG_OPTIONS(options)						\
	{ "backing", OPT_LIST, &(options)->backings, "anon",		\
	  .help = "guest memory", .choices = backing_names },		\
	RIG_SIZE_OPTIONS(options)
/* The same for a scenario that chooses the backing itself. */
#define RIG_SIZE_OPTIONS(options)					\
	{ "size", OPT_SIZE, &(options)->size, "64M",			\
	  .help = "guest RAM", .min = MIB },				\
	{ "vcpus", OPT_NUMBER, &(options)->nr_vcpus, "1",		\
	  .help = "vCPUs, which share the pages out", .min = 1,		\
	  .max = GUEST_MAX_VCPUS },					\
	{ "repeats", OPT_NUMBER, &(options)->nr_repeats, "5",		\
	  .help = "times to measure each phase", .min = 1,		\
	  .max = 1000000 }
#define RIG_NESTED_OPTION(options)					\
	{ "nested", OPT_CHOICE, &(options)->nesting, "no",		\
	  .help = "run a nested guest, on its hypervisor's huge or small pages", \
	  .choices = rig_nesting_names }
/* A list of indexes into the two arrays below. */
#define RIG_ACCESS_OPTION(accesses)					\
	{ "access", OPT_LIST, accesses, "read",				\
	  .help = "what the guest does", .choices = rig_access_names }
/* clang-format on */

#define RIG_NR_ACCESSES 3

extern const char *const rig_access_names[RIG_NR_ACCESSES + 1];
extern const uint32_t rig_access_flags[RIG_NR_ACCESSES]; /* SWEEP_* */

/* A stretch of time over which the counters are compared. */
struct phase {
	const char *name;
	struct counts counts;
	uint64_t start_ns;
	uint64_t elapsed_ns;
};

struct rig {
	struct vm *vm;
	enum rig_nesting nesting;
	enum backing_type backing;
	struct memory ram;
	int slot;
	struct counters *counters;
	uint64_t repeat; /* the scenario sets it; samples carry it */
	uint64_t repeats_before, repeats_in_all; /* for progress records */
	uint64_t stride; /* sweeps visit one page in so many: at first, 1 */
	uint32_t generation; /* of every page, after a rig_sweep() */
	uint64_t wrong_bytes; /* seen by the guest so far */
	uint64_t first_wrong_gpa;
	struct vm_result result; /* of the last command */
	struct {
		const char *phase;
		struct hist hist;
	} curves[RIG_MAX_PHASES];
};

/* RAM is not yet populated. */
int rig_create(struct rig **rigp, const struct rig_options *options,
	       enum backing_type type);
/* Give the VM its RAM, at GUEST_RAM. rig_create() has done so. */
int rig_add_slot(struct rig *rig);
/* Takes NULL. */
void rig_destroy(struct rig *rig);
/* Count these instead of the usual ones. A probe slows down what it counts. */
int rig_set_counters(struct rig *rig, const char *const *names);
/* Before a timing: a stock kernel's probes would make its faults look dearer. */
int rig_stop_counting(struct rig *rig);

/*
 * Call @run_case with a new rig for each backing and each bit of @variants,
 * until one fails. It calls rig_end_repeat() after each repeat.
 */
int rig_run_cases(const struct rig_options *options, uint64_t variants,
		  int (*run_case)(struct rig *rig, unsigned int variant));
void rig_end_repeat(struct rig *rig);

/* Open the case record; add any other parameters, then call the second. */
void rig_begin_case(const struct rig *rig, const char *scenario);
void rig_end_case(const struct rig *rig);
/* Print the latency curves and check the data and the second stage. */
void rig_finish(struct rig *rig);

/* The guest fills all of RAM; fails if the backing is not what was asked. */
int rig_populate(struct rig *rig);
/* The host fills @memory as a guest of that generation would have. */
void rig_fill(const struct memory *memory, uint32_t generation);
/* How many pages a sweep visits. */
uint64_t rig_nr_visits(const struct rig *rig);
/* The host stamps each of those pages with the next generation. */
void rig_host_write(struct rig *rig);

/* Sweep all of RAM with these SWEEP_* flags, keeping track of generations. */
void rig_start_sweep(struct rig *rig, uint32_t flags);
int rig_wait(struct rig *rig);
int rig_sweep(struct rig *rig, uint32_t flags);

void phase_begin(struct rig *rig, struct phase *phase, const char *name);
void phase_end(struct phase *phase);

/* Add to an open sample: faults and flushes; the last command's results. */
void rig_record_counts(const struct rig *rig, const struct phase *phase);
void rig_record_guest(struct rig *rig, const struct phase *phase);

/* End the phase, and print it as @nr_calls system calls made by the host. */
void rig_sample_host(struct rig *rig, struct phase *phase, uint64_t nr_calls);
/* A whole phase that is one timed sweep. */
int rig_sample_sweep(struct rig *rig, const char *name, uint32_t flags);

#endif
