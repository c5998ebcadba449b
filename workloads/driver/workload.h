/* SPDX-License-Identifier: GPL-2.0-only */
/* What the workloads share. Each is a scenario for the runner's main(). */
#ifndef WORKLOADS_DRIVER_WORKLOAD_H
#define WORKLOADS_DRIVER_WORKLOAD_H

#include "runner/harness/record.h"
#include "runner/harness/scenario.h"
#include "runner/measure/hist.h"
#include "workloads/driver/qemu.h"

/* The options fill it in, and each workload adds its own needs. */
extern struct qemu_config guest;
extern uint64_t damage;

#define SIZE_OPTION             \
	{ .name = "size",       \
	  .type = OPT_SIZE,     \
	  .value = &guest.size, \
	  .preset = "256M",     \
	  .min = 256 * MIB,     \
	  .help = "guest RAM" }

#define VCPUS_OPTION             \
	{ .name = "vcpus",       \
	  .type = OPT_NUMBER,    \
	  .value = &guest.vcpus, \
	  .preset = "1",         \
	  .min = 1,              \
	  .max = 255,            \
	  .help = "virtual CPUs" }

#define GUEST_OPTIONS SIZE_OPTION, VCPUS_OPTION

#define DAMAGE_OPTION       \
	{ .name = "damage", \
	  .type = OPT_FLAG, \
	  .value = &damage, \
	  .help = "corrupt the guest's data, to see the verification fail" }

/* Whether the options make sense and KVM can be used. */
int workload_check_host(void);
/* Also needs @size bytes of swap, stops NUMA balancing and makes the cgroup. */
int workload_prepare_to_swap(uint64_t size);
/* Records a skip unless this is x86-64. */
bool workload_is_x86(const char *name);

/* Opens the case record, with the guest's size. */
void workload_begin_case(const char *name);
/* A check that passes if @err is 0. The cause has gone to standard error. */
void workload_verdict(const char *name, int err, const char *what);

/* Stop the guest's program. Fails if that, or the guest's kernel, has failed. */
int workload_stop_guest(struct qemu *qemu);

/* stress-ng --verify on @bytes in all, with a worker for each vCPU. */
int stress_start(struct qemu *qemu, const char *method, uint64_t bytes);

#endif
