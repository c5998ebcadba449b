// SPDX-License-Identifier: GPL-2.0-only
#include "lib/switches.h"

#include <string.h>

/* clang-format off */
#define MMU_NOTIFIER(name) { #name, MMU_NOTIFIER_PARAMETERS #name, 0 }
#define KVM(name) { #name, KVM_PARAMETERS #name, 0 }
#define LRU_GEN(name, bit) { #name, LRU_GEN_ENABLED, bit }

/* tests/lab/switches.bash reads this table, so keep to one switch a line. */
const struct kernel_switch kernel_switches[] = {
	MMU_NOTIFIER(keep_on_upgrade),
	MMU_NOTIFIER(keep_on_write_protect),
	MMU_NOTIFIER(keep_on_split),
	MMU_NOTIFIER(precise_vma_split),
	MMU_NOTIFIER(precise_numa_scan),
	MMU_NOTIFIER(lazy_upgrade_flush),
	MMU_NOTIFIER(batch_flush),
	MMU_NOTIFIER(huge_again),
	KVM(lockless_aging),
	KVM(early_retry),
	KVM(precise_retry),
	KVM(sleep_on_retry),
	KVM(precise_async_pf),
	KVM(map_around),
	KVM(lockless_close),
	LRU_GEN(batched_aging, 0x0008),
};
/* clang-format on */

#define NR_SWITCHES (sizeof(kernel_switches) / sizeof(kernel_switches[0]))
_Static_assert(NR_SWITCHES <= MAX_SWITCHES, "too many switches");

const size_t nr_kernel_switches = NR_SWITCHES;

const struct kernel_switch *switch_find(const char *name)
{
	for (size_t i = 0; i < nr_kernel_switches; i++) {
		if (!strcmp(kernel_switches[i].name, name))
			return &kernel_switches[i];
	}
	return NULL;
}
