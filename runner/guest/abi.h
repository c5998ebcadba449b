/* SPDX-License-Identifier: GPL-2.0-only */
/* What the runner and the guest say to each other. */
#ifndef RUNNER_GUEST_ABI_H
#define RUNNER_GUEST_ABI_H

#include <stdint.h>

#include "runner/guest/hist.h"
#include "runner/guest/layout.h"
#include "runner/guest/page.h"

/*
 * WORK_SWEEP visits nr_pages pages, as the flags say.
 * WORK_LOAD reads the word at gpa into result.value.
 * WORK_STORE writes arg[0] to the word at gpa.
 */
enum guest_work {
#define WORKLOAD(name, function) WORK_##name,
#include "runner/guest/workloads.h"
#undef WORKLOAD
	NR_WORKLOADS
};

/* Check that the stamp is that of cmd.expect. */
#define SWEEP_READ 0x01U
/* Store the stamp of cmd.generation, after the read if there is one. */
#define SWEEP_WRITE 0x02U
/* Read or write the body too. Populating is SWEEP_WRITE | SWEEP_BODY. */
#define SWEEP_BODY 0x04U
/* Time each visit into the histogram. */
#define SWEEP_TIMED 0x08U
/* Sweep again and again; when told to stop, finish the pass. */
#define SWEEP_LOOP 0x10U
/* Accept a valid stamp of any generation. */
#define SWEEP_ANY_GENERATION 0x20U
/* Go from the last page to the first. */
#define SWEEP_BACKWARD 0x40U
/* Visit each page once, in an order that looks random but is always the same. */
#define SWEEP_SHUFFLED 0x80U

struct guest_cmd {
	uint32_t work;
	uint32_t flags;
	uint64_t gpa;
	uint64_t nr_pages;
	uint64_t page_size; /* 0: the host's */
	uint64_t step; /* visit every step-th page; 0 means 1 */
	uint64_t id; /* of the page at gpa; the next page has id + 1 */
	uint32_t expect;
	uint32_t generation;
	uint64_t arg[4]; /* the workload's own */
};

/* Zeroed before each command. The runner may watch it while the guest runs. */
struct guest_result {
	uint64_t accesses;
	uint64_t passes;
	uint64_t wrong_bytes;
	uint64_t first_wrong_gpa;
	uint64_t ticks; /* of the whole command */
	uint64_t value; /* the workload's own */
};

struct guest_ctl {
	struct guest_cmd cmd;
	uint32_t stop;
	uint32_t done; /* still clear at the doorbell if the guest crashed */
	struct guest_result result;
	struct hist hist; /* in ticks */
};

_Static_assert(sizeof(struct guest_ctl) <= GUEST_VCPU_SIZE / 2,
	       "the control block leaves too little stack");

#endif
