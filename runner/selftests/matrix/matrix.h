/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A trial runs one action on fresh memory of one backing. The memory is three
 * units long, a unit being a huge page or a few small ones. The guest touches
 * only the probes: the pages on both sides of each edge of a unit and of the
 * range acted on. A model of each probe says what every access must do.
 */
#ifndef RUNNER_SELFTESTS_MATRIX_MATRIX_H
#define RUNNER_SELFTESTS_MATRIX_MATRIX_H

#include <stdatomic.h>

#include "runner/guest/listed.h"
#include "runner/harness/compat.h"
#include "runner/host/child.h"
#include "runner/host/memory.h"
#include "runner/vmm/vm.h"

#define NR_UNITS 3
#define NR_VCPUS 2
/* A probe is this word of its page, where steal time keeps its version. */
#define PROBE_BYTE 8

struct trial;

enum range_shape {
	RANGE_STRADDLE, /* part of a unit, a whole one, part of the next */
	RANGE_INNER, /* strictly inside one unit */
	RANGE_WHOLE,
};

/* The VM, which all trials share. */
struct bench {
	struct vm *vm;
	struct memory ram; /* the addresses of the slot at GUEST_RAM */
	struct memory twin; /* addresses outside the guest */
	struct memory list; /* a struct probe_list, in a slot of its own */
	int slot;
	uint64_t *bitmap; /* scratch: a bit for each page of ram */
	const char *dir;
	bool has_checker;
	uint32_t generation;
};

struct probe {
	uint64_t offset; /* of its word */
	uint64_t value;
	uint64_t original; /* what its file, twin or sharer holds */
	uint64_t inherited; /* what the child of the last fork holds */
	bool in_range;
	bool writes_through; /* to the file */
	int allowed; /* PROT_* bits; other accesses must be reported */
};

/* Memory, and who else holds its pages. */
struct source {
	const char *name;
	struct memory_kind kind;
	/* The first write copies the page, so set-up must not write to it. */
	bool copies;
	uint64_t page_flags; /* KPF_* bits that prove it is what it says */
	int (*fill)(struct trial *trial);
};

/* A way to learn of writes. All but arm() are optional. */
struct tracker {
	const char *(*lacks)(const struct source *source);
	int (*open)(struct trial *trial);
	int (*arm)(struct trial *trial);
	int (*disarm)(struct trial *trial);
	/* If set, writers do not wait, and this finds them afterwards. */
	int (*collect)(struct trial *trial, uint64_t *bitmap);
};

struct action {
	const char *name;
	int (*run)(struct trial *trial);
	const struct tracker *tracker;
	int from, to; /* of an mprotect() */
	const char *(*lacks)(const struct source *source); /* optional */
};

struct tally {
	uint64_t reads, writes, reports;
	double mapped_around; /* pages, or NAN */
	uint64_t entries_swept; /* by all sweeps */
	uint64_t entries_checked; /* after invalidations, unasked */
	uint64_t most_entries; /* for this memory, in one sweep */
};

struct trial {
	struct bench *bench;
	const struct source *source;
	const struct action *action;
	struct tally *tally;
	bool logging;

	struct memory memory, twin;
	uint64_t start, size; /* the range, as an offset in the memory */
	struct probe probes[MAX_PROBES];
	unsigned int nr_probes;
	pid_t sharer, child;
	uint64_t other_entries; /* that a sweep finds outside the memory */
	uint64_t checked; /* the checker's total when last read */

	int uffd;
	pthread_t server;
	bool has_server;
	atomic_bool holding; /* count reports, but leave the vCPUs waiting */
	atomic_uint nr_held;

	/* The accesses under way, for whoever takes their reports. */
	struct probe *_Atomic pass[MAX_PROBES];
	atomic_int access;

	atomic_bool failed;
	char reason[256];
};

#define for_each_probe(probe, trial)                   \
	for (struct probe * (probe) = (trial)->probes; \
	     (probe) < (trial)->probes + (trial)->nr_probes; (probe)++)

static inline volatile uint64_t *probe_word(const struct trial *trial,
					    const struct probe *probe)
{
	return (volatile void *)(trial->memory.hva + probe->offset);
}

static inline uint64_t probe_page(const struct probe *probe)
{
	return probe->offset / host_page_size();
}

/* sources.c */
extern const struct source sources[];
const char *source_enable(const struct source *source, const char *dir);
int source_open(struct trial *trial);
int source_open_twin(struct trial *trial);
void source_copy_to_twin(struct trial *trial);

/* trackers.c */
extern const struct tracker uffd_tracker, mprotect_tracker, scan_tracker,
	soft_dirty_tracker, fork_tracker, writeback_tracker, merge_tracker;
int protect_range(struct trial *trial, int prot);
void tracker_close(struct trial *trial);

/* witness.c */
int child_read(struct trial *trial, pid_t child, const struct probe *probe,
	       uint64_t *value);
int check_child(struct trial *trial);
int check_witnesses(struct trial *trial);

/* trial.c. A failed check sets trial->reason and returns -EPROTO, quietly. */
int trial_fail(struct trial *trial, const char *fmt, ...) PRINTF_LIKE(2, 3);
int trial_expect(struct trial *trial, const struct probe *probe,
		 const char *who, uint64_t got, uint64_t expected);
void probe_set(struct probe *probe, uint64_t value);
void trial_allow(struct trial *trial, int prot);
int trial_take_report(struct trial *trial, struct probe *reported);
int trial_check_reported(struct trial *trial, struct probe *probe);
int trial_inspect(struct trial *trial);
int trial_read(struct trial *trial);
int trial_write(struct trial *trial);
int trial_read_and_write(struct trial *trial);
int trial_arm(struct trial *trial);
int trial_run(struct trial *trial, enum range_shape shape);

/* actions.c */
extern const struct action actions[];

/* freeze.c */
int run_freeze(struct trial *trial);

/* placement.c */
const char *lacks_eviction(const struct source *source);
const char *lacks_clean_entries(const struct source *source);
const char *lacks_lazy_free(const struct source *source);
const char *lacks_migration(const struct source *source);
int run_evict(struct trial *trial);
int run_evict_clean(struct trial *trial);
int run_evict_lazy(struct trial *trial);
int run_migrate(struct trial *trial);

/* paravirt.c */
const char *lacks_paravirt(const struct source *source);
int run_kvmclock(struct trial *trial);
int run_steal_time(struct trial *trial);
int run_paravirt_freeze(struct trial *trial);

#endif
