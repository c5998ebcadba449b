// SPDX-License-Identifier: GPL-2.0-only
/* The ways in which a host takes write permission in order to see writes. */
#include <errno.h>
#include <unistd.h>

#include "runner/host/ksm.h"
#include "runner/host/written.h"
#include "runner/selftests/matrix/matrix.h"

#define SYNC_UFFD_FEATURES UFFD_FEATURE_WP_HUGETLBFS_SHMEM

static char *range_hva(const struct trial *trial)
{
	return trial->memory.hva + trial->start;
}

/* The access that vCPU 0 is stopped at. */
static struct probe *pending_probe(struct trial *trial)
{
	return trial->pass[vcpu_progress(&trial->bench->vm->vcpus[0])];
}

static uint64_t granule_start(const struct trial *trial, uint64_t offset)
{
	return offset - offset % trial->memory.granule;
}

/* userfaultfd: the writer waits in the kernel for the server thread. */

static const char *lacks_uffd(const struct source *source)
{
	if (!uffd_supported(SYNC_UFFD_FEATURES))
		return "no uffd-wp";
	if (source->kind.store == STORE_FILE)
		return "no blocking uffd-wp on files";
	return NULL;
}

static void serve_fault(struct trial *trial, const char *hva)
{
	uint64_t offset = granule_start(trial, hva - trial->memory.hva);
	struct probe *probe;

	if (trial->holding) {
		trial->nr_held++;
		return;
	}
	probe = pending_probe(trial);
	if (probe && granule_start(trial, probe->offset) == offset)
		trial_take_report(trial, probe);
	else
		trial_fail(trial, "a page that nobody wrote was reported");
	if (uffd_unprotect(trial->uffd, trial->memory.hva + offset,
			   trial->memory.granule))
		trial_fail(trial, "cannot release a page");
}

static void *serve_faults(void *arg)
{
	struct trial *trial = arg;
	char *hva;
	int ret;

	while ((ret = uffd_next_fault(trial->uffd, -1, &hva)) >= 0) {
		if (ret)
			serve_fault(trial, hva);
	}
	return NULL;
}

static int register_memory(struct trial *trial, uint64_t features)
{
	trial->uffd = uffd_open(features);
	if (trial->uffd < 0)
		return trial->uffd;
	return uffd_register(trial->uffd, trial->memory.hva,
			     trial->memory.size);
}

static int open_uffd(struct trial *trial)
{
	int err = register_memory(trial, SYNC_UFFD_FEATURES);

	if (err)
		return err;
	err = pthread_create(&trial->server, NULL, serve_faults, trial);
	if (err)
		return fail_errno(err, "cannot create a thread");
	trial->has_server = true;
	return 0;
}

static int arm_uffd(struct trial *trial)
{
	trial_allow(trial, PROT_READ);
	return uffd_protect(trial->uffd, range_hva(trial), trial->size);
}

static int disarm_uffd(struct trial *trial)
{
	trial_allow(trial, PROT_RW);
	return uffd_unprotect(trial->uffd, range_hva(trial), trial->size);
}

const struct tracker uffd_tracker = {
	.lacks = lacks_uffd,
	.open = open_uffd,
	.arm = arm_uffd,
	.disarm = disarm_uffd,
};

/* mprotect(): KVM_RUN fails with EFAULT. */

static int handle_efault(struct vcpu *vcpu, int err)
{
	struct trial *trial = vcpu->data;
	struct probe *probe;

	if (err != -EFAULT)
		return trial_fail(trial,
				  "KVM_RUN gave error %d, exit reason %u", -err,
				  vcpu->run->exit_reason);
	if (trial->holding) {
		trial->nr_held++;
		return err;
	}
	probe = pending_probe(trial);
	if (!probe)
		return trial_fail(trial, "EFAULT with no access under way");
	err = memory_protect(&trial->memory,
			     granule_start(trial, probe->offset),
			     trial->memory.granule,
			     probe->allowed | PROT_READ | trial->access);
	if (err)
		return err;
	return trial_take_report(trial, probe);
}

static void set_exit_handler(struct trial *trial,
			     int (*handler)(struct vcpu *vcpu, int err))
{
	for (unsigned int i = 0; i < NR_VCPUS; i++) {
		trial->bench->vm->vcpus[i].handle_exit = handler;
		trial->bench->vm->vcpus[i].data = trial;
	}
}

static int open_mprotect(struct trial *trial)
{
	set_exit_handler(trial, handle_efault);
	return 0;
}

int protect_range(struct trial *trial, int prot)
{
	trial_allow(trial, prot);
	return memory_protect(&trial->memory, trial->start, trial->size, prot);
}

static int arm_mprotect(struct trial *trial)
{
	return protect_range(trial, PROT_READ);
}

static int disarm_mprotect(struct trial *trial)
{
	return protect_range(trial, PROT_RW);
}

const struct tracker mprotect_tracker = {
	.open = open_mprotect,
	.arm = arm_mprotect,
	.disarm = disarm_mprotect,
};

/* PAGEMAP_SCAN */

static const char *lacks_scan(const struct source *source)
{
	(void)source;
	if (!uffd_supported(SCAN_UFFD_FEATURES))
		return "no uffd-wp";
	return NULL;
}

static int open_scan(struct trial *trial)
{
	return register_memory(trial, SCAN_UFFD_FEATURES);
}

static int arm_scan(struct trial *trial)
{
	int ret = scan_written(range_hva(trial), trial->size, true,
			       trial->bench->bitmap);

	trial_allow(trial, PROT_READ);
	if (ret < 0)
		return ret;
	return 0;
}

static int collect_scan(struct trial *trial, uint64_t *bitmap)
{
	int ret = scan_written(trial->memory.hva, trial->memory.size, false,
			       bitmap);

	if (ret < 0)
		return ret;
	return 0;
}

const struct tracker scan_tracker = {
	.lacks = lacks_scan,
	.open = open_scan,
	.arm = arm_scan,
	.collect = collect_scan,
};

/* Soft-dirty bits, which can be cleared only for the whole process. */

static const char *lacks_soft_dirty(const struct source *source)
{
	if (!soft_dirty_supported())
		return "no soft-dirty bits";
	if (source->kind.pages == PAGES_HUGETLB)
		return "no soft-dirty bits on hugetlb";
	return NULL;
}

/* On powerpc this may unmap the guest's program too, leaving nothing to check. */
static int arm_soft_dirty(struct trial *trial)
{
	int err;

	for_each_probe(probe, trial)
		probe->allowed = PROT_READ;
	err = soft_dirty_clear();
	if (err)
		return err;
	return vm_warm_up(trial->bench->vm);
}

static int collect_soft_dirty(struct trial *trial, uint64_t *bitmap)
{
	return soft_dirty_read(trial->memory.hva, trial->memory.size, bitmap);
}

const struct tracker soft_dirty_tracker = {
	.lacks = lacks_soft_dirty,
	.arm = arm_soft_dirty,
	.collect = collect_soft_dirty,
};

/* fork(): nothing is reported, but the child's copy must stay as it was. */

static int arm_fork(struct trial *trial)
{
	int err = check_child(trial);

	child_stop(&trial->child);
	if (err)
		return err;
	err = child_start(&trial->child);
	if (err)
		return err;

	/* While vCPUs keep writing, only the child knows what it inherited. */
	for_each_probe(probe, trial) {
		probe->inherited = probe->value;
		if (!trial->holding)
			continue;
		err = child_read(trial, trial->child, probe, &probe->inherited);
		if (err)
			return err;
	}
	return 0;
}

const struct tracker fork_tracker = { .arm = arm_fork };

/* Writeback: a write of which the kernel is not told never reaches the disk. */

static const char *lacks_writeback(const struct source *source)
{
	if (source->kind.store != STORE_FILE || !source->kind.shared)
		return "only a shared file is written back";
	return NULL;
}

static int arm_writeback(struct trial *trial)
{
	if (msync(range_hva(trial), trial->size, MS_SYNC))
		return fail_errno(errno, "cannot write a file back");
	return 0;
}

const struct tracker writeback_tracker = {
	.lacks = lacks_writeback,
	.arm = arm_writeback,
};

/* KSM protects pages to compare them. The twin must then stay as it was. */

static const char *lacks_merge(const struct source *source)
{
	if (source->kind.store != STORE_ANON ||
	    source->kind.pages != PAGES_SMALL || source->copies)
		return "only plain anonymous pages are compared";
	if (!ksm_usable())
		return "cannot control KSM";
	return NULL;
}

static int arm_merge(struct trial *trial)
{
	source_copy_to_twin(trial);
	return ksm_merge_twins(&trial->memory, &trial->twin, trial->nr_probes);
}

const struct tracker merge_tracker = {
	.lacks = lacks_merge,
	.open = source_open_twin,
	.arm = arm_merge,
};

void tracker_close(struct trial *trial)
{
	if (trial->has_server) {
		pthread_cancel(trial->server);
		pthread_join(trial->server, NULL);
	}
	if (trial->uffd >= 0)
		close(trial->uffd);
	set_exit_handler(trial, NULL);
}
