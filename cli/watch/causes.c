// SPDX-License-Identifier: GPL-2.0-only
/* What each cause is called, what it means, and what an operator can do. */
#include "cli/watch/causes.h"

#include "cli/util/text.h"

/* clang-format off */
const struct cause_info cause_info[NR_CAUSES] = {
	[CAUSE_RECLAIM] = { "reclaim",
		"the host, or the VM's cgroup, is reclaiming memory",
		"Free memory on the host, or move a VM away." },
	[CAUSE_KSM] = { "ksm",
		"KSM is merging pages, which a write has to copy again",
		"Keep this VM from KSM: <nosharepages/> in libvirt, or mem-merge=off for QEMU's machine. 'unstall check' says how to unmerge pages now." },
	[CAUSE_NUMA] = { "numa",
		"NUMA balancing is scanning or moving pages",
		"Bind the VM's memory to a node, or run: sysctl kernel.numa_balancing=0" },
	[CAUSE_MIGRATION] = { "migration",
		"compaction, or a request to migrate, is moving pages",
		"Unless numad or migratepages is at work, run: sysctl vm.compaction_proactiveness=0" },
	[CAUSE_COLLAPSE] = { "collapse",
		"khugepaged is building huge pages",
		"This ends once the VM's RAM is in huge pages. To spread it out, raise /sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs." },
	[CAUSE_SPLIT] = { "split",
		"huge pages are being split",
		"Look for a balloon or a snapshot that works on parts of huge pages." },
	[CAUSE_PROTECT] = { "protect",
		"the VMM is changing protection, as for a snapshot",
		"Take snapshots less often. 'unstall report' estimates what the patched kernel would save." },
	[CAUSE_DISCARD] = { "discard",
		"the VMM is discarding memory, as for a balloon",
		"Give the guest a larger balloon target, or turn off its free page reporting." },
	[CAUSE_OTHER] = { "other",
		"writeback, page aging or the like",
		"If guest RAM is a shared file on a disk, move it to tmpfs or hugetlbfs." },
	[CAUSE_UNKNOWN] = { "unexplained",
		"the guest is held up, and the cause was not seen",
		"The pages may have been unmapped before watching began, which 'unstall record' would have seen. Nested guests, NX huge page recovery and a wait for a lock of the host also show here." },
	[CAUSE_SWAP_IN] = { "swap-in",
		"the guest waits for pages that were swapped out, or are in a file",
		"This ends once the guest has read its pages back. If the host has the memory, 'swapoff -a && swapon -a' reads them all at once." },
	[CAUSE_FIRST_TOUCH] = { "first-touch",
		"the guest uses memory for the first time",
		"This ends by itself. To avoid it, preallocate the VM's RAM: <allocation mode='immediate'/> in libvirt." },
	[CAUSE_COPY_ON_WRITE] = { "copy-on-write",
		"the guest writes to pages that it shares",
		"This happens once for each page after the VMM has forked, or has mapped a snapshot privately. Load the snapshot into memory of the VM's own to avoid it." },
	[CAUSE_USERFAULTFD] = { "userfaultfd",
		"the guest waits for a snapshot, a restore or a post-copy migration",
		"The program that serves the VM's pages sets the pace. Give it more CPU, or faster storage or network." },
	[CAUSE_DIRTY_LOG] = { "dirty-log",
		"KVM is logging writes, as for a live migration or dump",
		"This ends with the migration or dump. If that does not converge, give it more bandwidth, or cancel it." },
	[CAUSE_MEMSLOT] = { "memslot",
		"the VMM changed its memory slots, which drops mappings",
		"Look for hotplug, or for a guest driver that keeps moving a device's memory." },
	[CAUSE_CPU_WAIT] = { "cpu-wait",
		"vCPUs are ready to run, but have no CPU",
		"Move other work off this VM's CPUs, or pin its vCPUs to free ones." },
};
/* clang-format on */

const struct cause_info *cause_named(const char *name)
{
	for (int cause = 0; cause < NR_CAUSES; cause++)
		if (text_equal(name, cause_info[cause].name))
			return &cause_info[cause];
	return NULL;
}
