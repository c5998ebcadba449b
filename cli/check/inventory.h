/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_INVENTORY_H
#define UNSTALL_INVENTORY_H

#include "cli/check/backing.h"
#include "cli/util/json.h"

/* Less of a VM's RAM than this in swap is not worth a word. */
#define NOTABLE_SWAP_SHARE 0.01

/* A running VM. A figure that could not be read is NAN. */
struct guest {
	const struct vm *vm;
	char *status; /* of its process, or NULL */
	char *notes; /* why figures are missing, or NULL */

	struct ram ram;
	struct backing backing;
	double ram_bytes, resident_bytes, swap_bytes, merged_bytes, nr_vcpus;

	/* Paths below CGROUP_ROOT: its process's, or NULL, and one for each vCPU. */
	char *cgroup;
	json_t *vcpu_cgroups;
	/* The tightest of its own and its parents'. INFINITY if there is none. */
	double limit_bytes, quota_cpus;
};

struct inventory {
	struct guest *guests; /* by name */
	size_t nr;
	struct vm_list list;
};

/* Taken once, for all who ask. It stalls no VM, and waits for none. */
const struct inventory *inventory_get(void);

size_t guest_vcpus_in(const struct guest *guest, const char *group);

/* A new array with an object for each VM. */
json_t *inventory_describe(const struct inventory *inventory);

#endif
