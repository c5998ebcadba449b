// SPDX-License-Identifier: GPL-2.0-only
#include "workloads/driver/workload.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runner/harness/watchdog.h"
#include "runner/host/cgroup.h"
#include "runner/host/numa.h"
#include "runner/host/swap.h"
#include "runner/vmm/arch.h"

struct qemu_config guest;
uint64_t damage;

int workload_check_host(void)
{
	if (guest.size % (256 * MIB))
		return misuse("--size must be a multiple of 256M");
	if (guest.size / guest.vcpus < 128 * MIB)
		return misuse("--size must allow 128M for each vCPU");
	if (access("/dev/kvm", R_OK | W_OK))
		return fail_errno(errno, "cannot use /dev/kvm");
	watchdog_allow_for(guest.size);
	return 0;
}

int workload_prepare_to_swap(uint64_t size)
{
	int err;

	err = workload_check_host();
	if (err)
		return err;
	err = swap_check_available(size);
	if (err)
		return err;
	err = numa_stop_balancing();
	if (err)
		return err;
	return cgroup_create();
}

bool workload_is_x86(const char *name)
{
	if (!strcmp(arch_name, "x86_64"))
		return true;
	record_skip(name, "it is set up for x86_64 only");
	return false;
}

void workload_begin_case(const char *name)
{
	record_begin_case(name);
	record_u64("size", guest.size);
	record_u64("vcpus", guest.vcpus);
}

void workload_verdict(const char *name, int err, const char *what)
{
	record_check(name, !err, "%s did not verify", what);
}

int workload_stop_guest(struct qemu *qemu)
{
	int err = guest_command(qemu, "stop");

	if (err)
		return err;
	return guest_command(qemu, "check-kernel");
}

/*
 * Left to itself, stress-ng would remap its buffer for each pass and give it a
 * random madvise(), and read64 would read nothing but the zero page.
 */
int stress_start(struct qemu *qemu, const char *method, uint64_t bytes)
{
	uint64_t each = bytes / guest.vcpus / MIB * MIB;
	int err;

	err = guest_command(
		qemu,
		"start /bin/stress-ng --quiet --timeout 1d --verify "
		"--vm %" PRIu64 " --vm-bytes %" PRIu64
		" --vm-method %s --vm-keep --vm-populate "
		"--vm-madvise normal --no-madvise",
		guest.vcpus, each * guest.vcpus, method);
	if (err)
		return err;
	return guest_command(qemu, "await-workers %" PRIu64 " %" PRIu64,
			     guest.vcpus, each);
}
