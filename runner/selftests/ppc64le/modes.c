// SPDX-License-Identifier: GPL-2.0-only
/*
 * The states in which a powerpc VM cannot be aged without mmu_lock: with a
 * hashed page table, and with a nested guest.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>

#include "runner/arch/ppc64le/guest/machine.h"
#include "runner/arch/ppc64le/vmm/mmu.h"
#include "runner/harness/record.h"
#include "runner/harness/rig.h"
#include "runner/harness/scenario.h"
#include "runner/measure/debugfs.h"
#include "runner/measure/retries.h"
#include "runner/selftests/aging/used_pages.h"
#include "runner/vmm/arch.h"

#define EVEN_PAGES 0x5555555555555555ULL
#define NR_SWITCHES 16
#define MARK 0x600dULL

/* The first vCPU runs the nested guest, and the second never does. */
#define NESTED_VCPU 0
#define PLAIN_VCPU 1

enum mode {
	MODE_HPT,
	MODE_NESTED
};

static const char *const mode_names[] = {
	[MODE_HPT] = "hpt",
	[MODE_NESTED] = "nested",
	NULL,
};

static const char *const counter_names[] = { "age_calls", "age_locks",
					     RETRY_COUNTERS, NULL };

static uint64_t modes;

static const struct opt option_table[] = {
	{ "mode", OPT_LIST, &modes, "all", .help = "what to put the VM through",
	  .choices = mode_names },
	{}
};

struct ager {
	struct rig *rig;
	atomic_bool stop;
	int err;
};

static int age_ram(struct rig *rig, uint64_t *young)
{
	return probe_age(PROBE_BATCH, rig->vm, rig->ram.hva, ALL_PAGES,
			 PROBE_CLEAR, young);
}

static void sample_phase(struct phase *phase)
{
	phase_end(phase);
	record_begin_sample(phase->name, 0);
	record_number("age_calls", counts_get(&phase->counts, "age_calls"));
	record_number("age_locks", counts_get(&phase->counts, "age_locks"));
	record_retries(&phase->counts);
	record_end();
}

static int check_young(struct rig *rig, const char *name, uint64_t expected)
{
	struct phase phase;
	uint64_t young;
	int err;

	phase_begin(rig, &phase, name);
	err = age_ram(rig, &young);
	if (err)
		return err;
	sample_phase(&phase);
	record_check(name, young == expected,
		     "young pages are %#" PRIx64 ", not %#" PRIx64, young,
		     expected);
	return 0;
}

static void *keep_aging(void *arg)
{
	struct ager *ager = arg;
	uint64_t young;

	while (!ager->err && !ager->stop)
		ager->err = age_ram(ager->rig, &young);
	return NULL;
}

static int return_to_radix(struct rig *rig)
{
	int err;

	err = vm_set_mmu(rig->vm, MMU_RADIX);
	if (err)
		return err;
	return rig_sweep(rig, SWEEP_READ);
}

/* Each switch to HPT frees the whole tree that the ager is walking. */
static int switch_while_aging(struct rig *rig)
{
	struct ager ager = { .rig = rig };
	struct phase phase;
	pthread_t thread;
	int err;

	phase_begin(rig, &phase, "switching");
	err = pthread_create(&thread, NULL, keep_aging, &ager);
	if (err)
		return fail_errno(err, "cannot create a thread");
	for (int i = 0; !err && i < NR_SWITCHES; i++) {
		err = vm_set_mmu(rig->vm, MMU_HPT);
		if (!err)
			err = return_to_radix(rig);
	}
	ager.stop = true;
	pthread_join(thread, NULL);
	sample_phase(&phase);
	if (err)
		return err;
	return ager.err;
}

static int run_hpt(struct rig *rig)
{
	int err;

	err = vm_set_mmu(rig->vm, MMU_HPT);
	if (err)
		return err;
	err = check_young(rig, "hpt", 0);
	if (err)
		return err;
	err = return_to_radix(rig);
	if (err)
		return err;
	err = check_young(rig, "radix_again", ALL_PAGES);
	if (err)
		return err;
	return switch_while_aging(rig);
}

static int read_nested(struct rig *rig, uint64_t step)
{
	struct vcpu *vcpu = &rig->vm->vcpus[NESTED_VCPU];
	struct guest_cmd cmd = { .work = WORK_SWEEP,
				 .flags = SWEEP_READ | SWEEP_BODY,
				 .gpa = NESTED_RAM,
				 .nr_pages = WORD_PAGES,
				 .step = step,
				 .expect = rig->generation };
	int err = vcpu_run(vcpu, &cmd);

	rig->wrong_bytes += vcpu->ctl->result.wrong_bytes;
	return err;
}

/*
 * Stop a nested fault on the first page once it has copied the hypervisor's
 * entry, and meanwhile discard page @victim.
 */
static int race_discard(struct rig *rig, const char *name, uint64_t victim)
{
	struct guest_cmd load = { .work = WORK_LOAD, .gpa = NESTED_RAM };
	struct vcpu *vcpu = &rig->vm->vcpus[NESTED_VCPU];
	uint64_t size = host_page_size();
	struct phase phase;
	int err, guest_err;

	err = memory_discard(&rig->ram, 0, size);
	if (err)
		return err;
	err = vcpu_store(&rig->vm->vcpus[PLAIN_VCPU], GUEST_RAM, MARK);
	if (err)
		return err;
	err = hook_arm(rig->vm, HOOK_FAULT, GUEST_RAM);
	if (err)
		return err;

	phase_begin(rig, &phase, name);
	vcpu_start(vcpu, &load);
	err = hook_wait_until_held(rig->vm, HOOK_FAULT);
	if (!err)
		err = memory_discard(&rig->ram, victim * size, size);
	hook_release(rig->vm, HOOK_FAULT);
	guest_err = vcpu_wait(vcpu);
	if (guest_err)
		return guest_err;
	if (err)
		return err;
	sample_phase(&phase);
	record_check(name, vcpu->ctl->result.value == (victim ? MARK : 0),
		     "the nested guest read %#" PRIx64,
		     vcpu->ctl->result.value);
	return 0;
}

static int run_nested(struct rig *rig)
{
	int err = vcpu_start_nesting(&rig->vm->vcpus[NESTED_VCPU]);

	if (err)
		return err;
	err = read_nested(rig, 1);
	if (err)
		return err;
	err = check_young(rig, "nested", ALL_PAGES);
	if (err)
		return err;
	/* KVM sees these reads only if aging reached the shadow entries. */
	err = read_nested(rig, 2);
	if (err)
		return err;
	err = check_young(rig, "nested_again", EVEN_PAGES);
	if (err)
		return err;
	err = race_discard(rig, "same_page", 0);
	if (err)
		return err;
	return race_discard(rig, "far_page", WORD_PAGES - 1);
}

static int run_case(struct rig *rig, unsigned int mode)
{
	const char *lack = probe_lack(PROBE_BATCH, rig->vm);
	int err = rig_set_counters(rig, counter_names);

	if (err)
		return err;
	rig_begin_case(rig, "mmu_modes");
	record_text("mode", mode_names[mode]);
	record_end();
	if (lack) {
		record_skip(mode_names[mode], "%s", lack);
		return 0;
	}

	err = rig_populate(rig);
	if (err)
		return err;
	err = check_young(rig, "radix", ALL_PAGES);
	if (err)
		return err;
	if (mode == MODE_HPT)
		err = run_hpt(rig);
	else
		err = run_nested(rig);
	if (err)
		return err;
	rig_finish(rig);
	return 0;
}

static int run_modes(void)
{
	struct rig_options options = { .backings = 1 << BACKING_ANON,
				       .size = WORD_PAGES * host_page_size(),
				       .nr_vcpus = 2,
				       .nr_repeats = 1 };

	return rig_run_cases(&options, modes, run_case);
}

SCENARIO(mmu_modes, "check aging and retries under HPT and with a nested guest",
	 option_table, run_modes);
