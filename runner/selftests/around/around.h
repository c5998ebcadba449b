/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The host has only a window of RAM, which is as small as the least that KVM
 * maps around a fault:
 *
 *	lead-in, trigger, 2 ordinary pages, 8 subjects, 4 ordinary pages
 *
 * The subjects are put into some state. The guest touches the lead-in, so that
 * the window counts as in use, and its fault on the trigger maps the rest.
 *
 * A fault maps nothing outside its VMA. So whatever a state needs of a VMA, it
 * gives to the whole window if it can.
 */
#ifndef RUNNER_SELFTESTS_AROUND_AROUND_H
#define RUNNER_SELFTESTS_AROUND_AROUND_H

#include "runner/harness/rig.h"

/* Pages of RAM */
#define LEAD_IN 128
#define TRIGGER (LEAD_IN + 1)
#define FIRST_SUBJECT (LEAD_IN + 4)
#define NR_SUBJECTS 8
#define WINDOW_END (LEAD_IN + 16)

/* The most that a subject may be given ahead of the guest. */
enum gain {
	GAIN_NOTHING,
	GAIN_READ,
	GAIN_WRITE,
};

struct trial {
	struct rig *rig;
	const struct state *state;
	const char *dir;

	char *window, *subjects;
	uint64_t window_size, subjects_size;
	uint64_t pfns[NR_SUBJECTS];
	struct memory file; /* if one is mapped over the window */
	pid_t child;
	int uffd, pin, pkey;

	uint64_t page; /* that the guest is touching */
	uint64_t reported; /* subjects that stopped the guest, a bit each */
};

struct state {
	const char *name;
	enum gain gain;
	bool slot_withholds_write; /* from ordinary pages too */
	bool slot_is_read_only;
	bool own_vma; /* the subjects cannot share one with the trigger */
	bool by_load; /* even a load shows; otherwise it takes a store */
	bool raced; /* change() is an invalidation that can be held open */

	const char *(*lacks)(const struct trial *trial); /* optional */
	int (*prepare)(struct trial *trial); /* optional */
	int (*change)(struct trial *trial);
	/* For a state that stops the guest: let it go on at @hva. */
	int (*resolve)(struct trial *trial, char *hva);
	/* For any other: set a bit for each subject that has left the state. */
	int (*observe)(struct trial *trial, uint64_t *changed);
};

static inline char *trial_hva(const struct trial *trial, uint64_t page)
{
	return trial->rig->ram.hva + page * host_page_size();
}

static inline volatile uint64_t *trial_word(const struct trial *trial,
					    uint64_t page)
{
	return (volatile void *)trial_hva(trial, page);
}

static inline uint64_t trial_gpa(uint64_t page)
{
	return GUEST_RAM + page * host_page_size();
}

/* states.c. The table ends with an empty entry. */
extern const struct state states[];
void state_close(struct trial *trial);

#endif
