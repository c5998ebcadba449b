// SPDX-License-Identifier: GPL-2.0-only
/*
 * Guest pages that KVM writes itself, without the second stage: kvmclock
 * through a cached pfn, steal time through the host's own mapping.
 */
#include <errno.h>
#include <inttypes.h>

#include "runner/selftests/matrix/matrix.h"
#include "runner/vmm/arch.h"

#define MSR_KVMCLOCK 0x4b564d01
#define MSR_STEAL_TIME 0x4b564d03
#define MSR_ENABLE 1

/* Where in a page the structures overlap no probe. */
#define SPARE_BYTE 64

#ifdef __x86_64__
const char *lacks_paravirt(const struct source *source)
{
	(void)source;
	return NULL;
}

static int set_msr(struct vcpu *vcpu, uint32_t index, uint64_t value)
{
	union {
		struct kvm_msrs list;
		char space[sizeof(struct kvm_msrs) +
			   sizeof(struct kvm_msr_entry)];
	} msrs = { .list.nmsrs = 1 };
	int ret;

	msrs.list.entries[0] =
		(struct kvm_msr_entry){ .index = index, .data = value };
	ret = kvm_ioctl(vcpu->fd, KVM_SET_MSRS, &msrs);
	if (!ret)
		return fail(EINVAL, "KVM refused MSR %#x", index);
	if (ret < 0)
		return ret;
	return 0;
}
#else
const char *lacks_paravirt(const struct source *source)
{
	(void)source;
	return "x86 only";
}

static int set_msr(struct vcpu *vcpu, uint32_t index, uint64_t value)
{
	(void)vcpu;
	(void)value;
	return fail(ENOTSUP, "there is no MSR %#x", index);
}
#endif

/* Steal time is updated on each KVM_RUN, and the clock when it is asked for. */
static int make_kvm_write(struct trial *trial, uint32_t msr,
			  struct probe *probe)
{
	struct vcpu *vcpu = &trial->bench->vm->vcpus[0];
	uint64_t value;
	int err;

	/* A report may come before the guest's one access, or after it. */
	trial->pass[0] = trial->pass[1] = probe;
	trial->access = PROT_WRITE;
	if (msr == MSR_KVMCLOCK) {
		err = kvm_ioctl(vcpu->fd, KVM_KVMCLOCK_CTRL, 0);
		if (err)
			return err;
	}
	err = vcpu_load(vcpu, GUEST_RAM + probe->offset, &value);
	if (err)
		return err;
	if (trial->failed)
		return -EPROTO;

	if (*probe_word(trial, probe) == probe->value)
		return trial_fail(trial,
				  "page %" PRIu64 ": KVM's write is lost",
				  probe_page(probe));
	probe_set(probe, *probe_word(trial, probe));
	trial->tally->writes++;
	return trial_check_reported(trial, probe);
}

static int write_and_rearm(struct trial *trial, uint32_t msr,
			   struct probe *probe)
{
	int err = make_kvm_write(trial, msr, probe);

	if (err)
		return err;
	for (int round = 0; round < 2; round++) {
		err = trial_arm(trial);
		if (err)
			return err;
		err = make_kvm_write(trial, msr, probe);
		if (err)
			return err;
	}
	return 0;
}

/* The structure is placed so that the probe's word holds its version. */
static int run_structure(struct trial *trial, uint32_t msr, uint64_t version_at)
{
	struct vcpu *vcpu = &trial->bench->vm->vcpus[0];
	struct probe *probe = &trial->probes[0];
	uint64_t gpa = GUEST_RAM + probe->offset - version_at;
	int off_err, err = set_msr(vcpu, msr, gpa | MSR_ENABLE);

	if (!err)
		err = write_and_rearm(trial, msr, probe);
	off_err = set_msr(vcpu, msr, 0);
	if (off_err)
		return off_err;
	return err;
}

int run_kvmclock(struct trial *trial)
{
	return run_structure(trial, MSR_KVMCLOCK, 0);
}

int run_steal_time(struct trial *trial)
{
	return run_structure(trial, MSR_STEAL_TIME, PROBE_BYTE);
}

/* Both structures live in pages that the vCPUs write as well. */
int run_paravirt_freeze(struct trial *trial)
{
	static const uint32_t msrs[NR_VCPUS] = { MSR_KVMCLOCK, MSR_STEAL_TIME };
	struct vcpu *vcpus = trial->bench->vm->vcpus;
	int err = 0;

	for (unsigned int i = 0; !err && i < NR_VCPUS; i++) {
		uint64_t page =
			GUEST_RAM + trial->probes[i].offset - PROBE_BYTE;

		err = set_msr(&vcpus[i], msrs[i],
			      (page + SPARE_BYTE) | MSR_ENABLE);
	}
	if (!err)
		err = run_freeze(trial);
	for (unsigned int i = 0; i < NR_VCPUS; i++) {
		int off_err = set_msr(&vcpus[i], msrs[i], 0);

		if (off_err)
			err = off_err;
	}
	return err;
}
