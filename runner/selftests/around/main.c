// SPDX-License-Identifier: GPL-2.0-only
/*
 * What KVM maps ahead of the guest must be invisible to the host. After a fault
 * has passed over the subjects, the guest touches every other one. Exactly those
 * must have left their state.
 */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "runner/harness/bitmap.h"
#include "runner/harness/record.h"
#include "runner/harness/scenario.h"
#include "runner/harness/vm_features.h"
#include "runner/host/numa.h"
#include "runner/host/thread.h"
#include "runner/host/uffd.h"
#include "runner/measure/debugfs.h"
#include "runner/selftests/around/around.h"
#include "runner/selftests/around/proof.h"

#define MAX_STATES 32
#define NR_ORDINARY (WINDOW_END - TRIGGER - 1 - NR_SUBJECTS)
#define TOUCHED 0x55 /* a bit for each subject */
#define POLL_MS 1
/* A fault that has been repeated this often is waiting for something. */
#define BLOCKED_RETRIES 32

/* What the fault on the trigger is. */
enum fault {
	FAULT_READ,
	FAULT_WRITE,
	FAULT_UPGRADE, /* a write, where neighbours are mapped read-only */
};

/* When the subjects change. */
enum timing {
	BEFORE_FAULT,
	DURING_FAULT, /* between its lookup and mmu_lock */
	AROUND_FAULT, /* all of it runs inside their invalidation */
};

static const char *const fault_names[] = { "read", "write", "upgrade", NULL };
static const char *const timing_names[] = { "before", "during", "around",
					    NULL };
static const char *state_names[MAX_STATES];

static uint64_t chosen_states, chosen_faults, chosen_timings, features;
static const char *dir;

static const struct opt option_table[] = {
	{ "state", OPT_LIST, &chosen_states, "all",
	  .help = "what the neighbours are", .choices = state_names },
	{ "fault", OPT_LIST, &chosen_faults, "all",
	  .help = "what maps around itself", .choices = fault_names },
	{ "timing", OPT_LIST, &chosen_timings, "all",
	  .help = "when the neighbours change, seen from the fault",
	  .choices = timing_names },
	VM_FEATURES_OPTION(&features),
	{ .name = "dir",
	  .type = OPT_TEXT,
	  .text = &dir,
	  .help = "a folder on a disk, for neighbours in a file" },
	{}
};

/* Options are parsed before the scenario is called. */
static void __attribute__((constructor)) list_choices(void)
{
	for (size_t i = 0; states[i].name; i++)
		state_names[i] = states[i].name;
}

static bool is_subject(uint64_t page)
{
	return page - FIRST_SUBJECT < NR_SUBJECTS;
}

static uint64_t stored_value(uint64_t page)
{
	return page_stamp(page, UINT32_MAX);
}

static struct vcpu *trial_vcpu(const struct trial *trial)
{
	return &trial->rig->vm->vcpus[0];
}

/* The guest's accesses */

static int take_report(struct trial *trial, uint64_t page)
{
	if (!is_subject(page) || !trial->state->resolve)
		return fail(EIO, "the guest was stopped at page %" PRIu64,
			    page);
	bitmap_set(&trial->reported, page - FIRST_SUBJECT);
	return trial->state->resolve(trial, trial_hva(trial, page));
}

static int handle_exit(struct vcpu *vcpu, int err)
{
	struct trial *trial = vcpu->data;

	if (err && err != -EFAULT)
		return fail_errno(-err, "the guest cannot run");
	return take_report(trial, trial->page);
}

static void start_touch(struct trial *trial, uint64_t page, uint32_t work)
{
	struct guest_cmd cmd = { .work = work,
				 .gpa = trial_gpa(page),
				 .arg = { stored_value(page) } };

	trial->page = page;
	vcpu_start(trial_vcpu(trial), &cmd);
}

static int finish_touch(struct trial *trial)
{
	while (trial->uffd >= 0 && vcpu_is_busy(trial_vcpu(trial))) {
		char *hva;
		int ret = uffd_next_fault(trial->uffd, POLL_MS, &hva);

		if (ret > 0)
			ret = take_report(trial, (hva - trial_hva(trial, 0)) /
							 host_page_size());
		if (ret)
			return ret;
	}
	return vcpu_wait(trial_vcpu(trial));
}

static int touch(struct trial *trial, uint64_t page, uint32_t work)
{
	start_touch(trial, page, work);
	return finish_touch(trial);
}

/* Coming up to the subjects */

static uint32_t work_of(enum fault fault)
{
	return fault == FAULT_READ ? WORK_LOAD : WORK_STORE;
}

/* Subjects that are still ordinary pages. */
static const struct state unchanged = { .gain = GAIN_WRITE };

/* Here KVM's neighbours are those that a nested guest's hypervisor has mapped. */
static bool only_upgrades(void)
{
	return features & VM_NESTED_SMALL;
}

/* Leaves the subjects alone if mprotect() could end their state. */
static int protect_window(struct trial *trial, const struct state *state,
			  int prot)
{
	bool spare = state->own_vma || state->gain == GAIN_NOTHING;
	int err = 0;

	for (uint64_t page = LEAD_IN; !err && page < WINDOW_END; page++) {
		if (!spare || !is_subject(page))
			err = memory_protect(&trial->rig->ram,
					     page * host_page_size(),
					     host_page_size(), prot);
	}
	return err;
}

static int forget_window(struct trial *trial)
{
	int err = protect_window(trial, &unchanged, PROT_NONE);

	if (err)
		return err;
	return protect_window(trial, &unchanged, PROT_RW);
}

static int lead_in(struct trial *trial, enum fault fault,
		   const struct state *state)
{
	/* Not every MMU maps them ahead, but a read must not end their state. */
	bool read_subjects = state == &unchanged || state->gain == GAIN_READ;
	int err;

	if (fault != FAULT_UPGRADE)
		return touch(trial, LEAD_IN, work_of(fault));

	err = protect_window(trial, state, PROT_READ);
	for (uint64_t page = LEAD_IN; !err && page < WINDOW_END; page++) {
		if (read_subjects || !is_subject(page))
			err = touch(trial, page, WORK_LOAD);
	}
	if (!err)
		err = protect_window(trial, state, PROT_RW);
	if (!err && !only_upgrades())
		err = touch(trial, LEAD_IN, WORK_STORE);
	return err;
}

/* The least that the fault on the trigger must map ahead. */
static uint64_t expected_pages(enum fault fault, const struct state *state)
{
	enum gain needed = fault == FAULT_READ ? GAIN_READ : GAIN_WRITE;
	uint64_t before_subjects = FIRST_SUBJECT - TRIGGER - 1;

	if (needed == GAIN_WRITE && state->slot_withholds_write)
		return 0;
	if (state->own_vma)
		return before_subjects;
	if (state->gain >= needed)
		return NR_ORDINARY + NR_SUBJECTS;
	return only_upgrades() ? before_subjects : NR_ORDINARY;
}

static int approach(struct trial *trial, enum fault fault,
		    const struct state *state)
{
	uint64_t expected = expected_pages(fault, state);
	struct phase phase;
	int err = lead_in(trial, fault, state);

	if (err)
		return err;
	phase_begin(trial->rig, &phase, "trigger");
	err = touch(trial, TRIGGER, work_of(fault));
	if (!err && expected)
		around_check_mapped(&phase, expected);
	return err;
}

/*
 * Where the fault may rightly map nothing, prove that it would map every subject
 * but for the change. Then make KVM forget it all.
 */
static int rehearse(struct trial *trial, enum fault fault)
{
	int err = approach(trial, fault, &unchanged);

	if (err)
		return err;
	return forget_window(trial);
}

static void write_ordinary_pages(struct trial *trial)
{
	for (uint64_t page = LEAD_IN; page < WINDOW_END; page++) {
		if (!is_subject(page))
			*trial_word(trial, page) = page_stamp(page, 0);
	}
}

/* With MTE, only a page that has been given tags is mapped ahead. */
static int tag_window(struct trial *trial)
{
	for (uint64_t page = LEAD_IN; page < WINDOW_END; page++) {
		int err = touch(trial, page, WORK_LOAD);

		if (err)
			return err;
	}
	return forget_window(trial);
}

static int prepare(struct trial *trial)
{
	for (uint64_t page = LEAD_IN; page < WINDOW_END; page++)
		*trial_word(trial, page) = page_stamp(page, 0);
	if (features & VM_MTE) {
		int err = tag_window(trial);

		if (err)
			return err;
	}
	if (!trial->state->prepare)
		return 0;
	return trial->state->prepare(trial);
}

/* The three timings */

static int change_before_fault(struct trial *trial, enum fault fault)
{
	int err = 0;

	if (!expected_pages(fault, trial->state))
		err = rehearse(trial, fault);
	if (!err)
		err = trial->state->change(trial);
	if (err)
		return err;

	/* Some changes write-protect the whole process. */
	write_ordinary_pages(trial);
	err = vm_warm_up(trial->rig->vm);
	if (err)
		return err;
	return approach(trial, fault, trial->state);
}

static int change_during_fault(struct trial *trial, enum fault fault)
{
	struct vm *vm = trial->rig->vm;
	int release_err, err = hook_arm(vm, HOOK_FAULT, trial_gpa(TRIGGER));

	if (err)
		return err;
	start_touch(trial, TRIGGER, work_of(fault));
	err = hook_wait_until_held(vm, HOOK_FAULT);
	if (!err)
		err = trial->state->change(trial);
	release_err = hook_release(vm, HOOK_FAULT);
	if (err)
		return err;
	if (release_err)
		return release_err;
	return finish_touch(trial);
}

struct intruder {
	struct trial *trial;
	enum fault fault;
	bool blocked; /* the invalidation covers the trigger too */
	int err;
};

/* Returns once the fault has ended, or is plainly waiting for the hook. */
static int fault_while_held(struct intruder *intruder)
{
	struct trial *trial = intruder->trial;
	struct counts start, counts;
	int err = hook_wait_until_held(trial->rig->vm, HOOK_INVALIDATION);

	if (err)
		return err;
	counters_read(trial->rig->counters, &start);
	start_touch(trial, TRIGGER, work_of(intruder->fault));
	while (!intruder->blocked && vcpu_is_busy(trial_vcpu(trial))) {
		usleep(POLL_MS * 1000);
		counts = start;
		counts_since(&counts);
		intruder->blocked = counts_get(&counts, "stage2_retries") >=
				    BLOCKED_RETRIES;
	}

	/* If the hook has timed out meanwhile, there was no race. */
	return hook_wait_until_held(trial->rig->vm, HOOK_INVALIDATION);
}

static void *intrude(void *arg)
{
	struct intruder *intruder = arg;
	int err = fault_while_held(intruder);

	intruder->err =
		hook_release(intruder->trial->rig->vm, HOOK_INVALIDATION);
	if (err)
		intruder->err = err;
	return NULL;
}

static int change_around_fault(struct trial *trial, enum fault fault)
{
	struct intruder intruder = { trial, fault, .err = 0 };
	pthread_t thread;
	int errnum, err;

	err = hook_arm(trial->rig->vm, HOOK_INVALIDATION,
		       trial_gpa(FIRST_SUBJECT));
	if (err)
		return err;
	errnum = pthread_create(&thread, NULL, intrude, &intruder);
	if (errnum)
		return fail_errno(errnum, "cannot create a thread");

	/* The NUMA scanner never runs in such a thread, where it would be held. */
	err = thread_make_real_time(thread);
	if (!err)
		err = trial->state->change(trial);
	pthread_join(thread, NULL);
	if (err)
		return err;
	if (intruder.err)
		return intruder.err;

	record_begin_sample("race", 0);
	record_u64("blocked", intruder.blocked);
	record_end();
	return finish_touch(trial);
}

static int race(struct trial *trial, enum fault fault, enum timing timing)
{
	int err = rehearse(trial, fault);

	if (!err)
		err = lead_in(trial, fault, &unchanged);
	if (err)
		return err;
	if (timing == DURING_FAULT)
		return change_during_fault(trial, fault);
	return change_around_fault(trial, fault);
}

/* The verdict */

static int touch_subjects(struct trial *trial, uint64_t *values)
{
	uint32_t work = trial->state->by_load ? WORK_LOAD : WORK_STORE;

	for_each_choice(i, TOUCHED) {
		int err = touch(trial, FIRST_SUBJECT + i, work);

		if (err)
			return err;
		if (work == WORK_LOAD)
			values[i] = trial_vcpu(trial)->ctl->result.value;
		else
			values[i] = stored_value(FIRST_SUBJECT + i);
	}
	return 0;
}

static int judge(struct trial *trial)
{
	uint64_t values[NR_SUBJECTS] = {}, changed = 0, wrong = 0;
	int err = touch_subjects(trial, values);

	if (!err && trial->state->observe)
		err = trial->state->observe(trial, &changed);
	if (err)
		return err;
	changed |= trial->reported;

	record_check("untouched_pages_unchanged", !(changed & ~TOUCHED),
		     "the host saw a use of the subjects %#" PRIx64,
		     changed & ~TOUCHED);
	/* The host itself may be unable to read the pages that it has missed. */
	if (!record_check("every_touch_seen", !(TOUCHED & ~changed),
			  "the host missed a use of the subjects %#" PRIx64,
			  TOUCHED & ~changed))
		return 0;

	for_each_choice(i, TOUCHED) {
		if (*trial_word(trial, FIRST_SUBJECT + i) != values[i])
			bitmap_set(&wrong, i);
	}
	record_check("same_data", !wrong,
		     "host and guest disagree on the subjects %#" PRIx64,
		     wrong);
	return 0;
}

static int run_trial(struct trial *trial, enum fault fault, enum timing timing)
{
	const char *lack = NULL;
	int ret = around_count_or_skip(trial->rig, "around");

	if (ret)
		return ret < 0 ? ret : 0;
	if (trial->state->lacks)
		lack = trial->state->lacks(trial);
	if (timing != BEFORE_FAULT && !hook_exists(trial->rig->vm, HOOK_FAULT))
		lack = NO_HOOKS;
	if (lack) {
		record_skip("around", "%s", lack);
		return 0;
	}

	trial_vcpu(trial)->handle_exit = handle_exit;
	trial_vcpu(trial)->data = trial;
	ret = prepare(trial);
	if (ret)
		return ret;
	if (timing == BEFORE_FAULT)
		ret = change_before_fault(trial, fault);
	else
		ret = race(trial, fault, timing);
	if (!ret)
		ret = judge(trial);
	if (!ret)
		rig_finish(trial->rig);
	return ret;
}

static int run_case(const struct state *state, enum fault fault,
		    enum timing timing)
{
	struct rig_options options = { .size = host_huge_page_size(),
				       .nr_vcpus = 1,
				       .features = features };
	struct trial trial = {
		.state = state, .dir = dir, .uffd = -1, .pin = -1, .pkey = -1
	};
	int err = rig_create(&trial.rig, &options, BACKING_ANON);

	if (err)
		return err;
	trial.subjects = trial_hva(&trial, FIRST_SUBJECT);
	trial.window = trial_hva(&trial, LEAD_IN);
	trial.window_size = (WINDOW_END - LEAD_IN) * host_page_size();
	trial.subjects_size = NR_SUBJECTS * host_page_size();

	record_begin_case("around");
	record_text("state", state->name);
	record_text("fault", fault_names[fault]);
	record_text("timing", timing_names[timing]);
	record_vm_features(features);
	record_end();

	err = run_trial(&trial, fault, timing);
	state_close(&trial);
	rig_destroy(trial.rig);
	return err;
}

static bool makes_sense(const struct state *state, enum fault fault,
			enum timing timing)
{
	if (timing != BEFORE_FAULT && !state->raced)
		return false;
	if (fault != FAULT_READ && state->slot_is_read_only)
		return false;
#ifdef __riscv
	/* Here mprotect() itself sets the host's accessed bits. */
	if (fault == FAULT_UPGRADE && !strcmp(state->name, "idle"))
		return false;
#endif
	/* Idle subjects are left unread, and so would not be there to upgrade. */
	if (only_upgrades())
		return fault == FAULT_UPGRADE && state->gain != GAIN_WRITE;
	return true;
}

static int run_state(const struct state *state, uint64_t *nr_cases)
{
	for_each_choice(timing, chosen_timings) {
		for_each_choice(fault, chosen_faults) {
			int err;

			if (!makes_sense(state, fault, timing))
				continue;
			err = run_case(state, fault, timing);
			if (err)
				return err;
			(*nr_cases)++;
		}
	}
	return 0;
}

static int run_around(void)
{
	uint64_t done = 0, nr_cases = 0;

	numa_exempt_process();
	for_each_choice(index, chosen_states) {
		int err = run_state(&states[index], &nr_cases);

		if (err)
			return err;
		record_progress(++done, __builtin_popcountll(chosen_states));
	}
	if (!nr_cases)
		return misuse("no such --state has that --fault and --timing");
	return 0;
}

HOST_WIDE_SCENARIO(around,
		   "check that mapping a fault's neighbours is invisible",
		   option_table, run_around, HOST_KSM | HOST_NUMA);
