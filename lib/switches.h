/* SPDX-License-Identifier: GPL-2.0-only */
/* The run-time switches that the patch series adds to the kernel. */
#ifndef LIB_SWITCHES_H
#define LIB_SWITCHES_H

#include <stddef.h>

#define MMU_NOTIFIER_PARAMETERS "/sys/module/mmu_notifier/parameters/"
#define KVM_PARAMETERS "/sys/module/kvm/parameters/"
#define LRU_GEN_ENABLED "/sys/kernel/mm/lru_gen/enabled"

/*
 * A stock kernel has LRU_GEN_ENABLED too, so a clear bit in it means "off" only
 * on a kernel that has this file. On any other it means "absent".
 */
#define SWITCH_BITS_WITNESS KVM_PARAMETERS "lockless_aging"

struct kernel_switch {
	const char *name;
	const char *path;
	unsigned int bit; /* in the file's number; 0 if the file reads Y or N */
};

/* For arrays with an element for each switch. */
#define MAX_SWITCHES 64

extern const struct kernel_switch kernel_switches[];
extern const size_t nr_kernel_switches;

/* Returns NULL if there is none of that name. */
const struct kernel_switch *switch_find(const char *name);

#endif
