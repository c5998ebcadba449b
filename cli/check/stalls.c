// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kinds of stall, and the evidence for each. The kernel's version is never
 * evidence: vendors backport. docs/kernel.md lists what the series leaves out.
 */
#include "cli/check/stalls.h"

#include <stdlib.h>
#include <string.h>

#include "cli/check/guests.h"
#include "cli/check/huge_pages.h"
#include "cli/check/ksm.h"
#include "cli/check/workarounds.h"
#include "cli/host/files.h"
#include "cli/util/text.h"

#define LRU_GEN_CORE 0x0001
#define EPTAD "/sys/module/kvm_intel/parameters/eptad"

/*
 * hugetlb and huge pages of shared memory have no switch of their own. Their
 * patches come with this one.
 */
static bool covers_every_backing(void)
{
	return host_has(MMU_NOTIFIER_PARAMETERS "huge_again");
}

/* Likewise for most of riscv and powerpc, where 6.12 lacks this switch. */
static bool covers_ports(void)
{
	return host_has(KVM_PARAMETERS "lockless_close");
}

/* Whether the host does what causes a stall */

/* Frees @reason, which may be NULL. */
static void expose_for(struct finding *finding, char *reason,
		       const char *consequence)
{
	if (reason)
		conclude(finding, STATE_EXPOSED, "%s%s", reason, consequence);
	free(reason);
}

static void applies_if_set(struct finding *finding, const char *path,
			   const char *feature, uint64_t mask)
{
	if (setting_number(finding, path) & mask)
		conclude(finding, STATE_EXPOSED, "%s is on", feature);
	else if (!host_has(path))
		remark(finding, "the kernel has no %s", feature);
	else if (finding->state == STATE_NOT_APPLICABLE)
		remark(finding, "%s is off", feature);
}

static void uses_thp(struct finding *finding)
{
	if (!host_has(THP_DIR)) {
		remark(finding, "the kernel has no transparent huge pages");
		return;
	}

	expose_for(finding, huge_anon_reason(finding), "");
	if (finding->state != STATE_EXPOSED && covers_every_backing())
		expose_for(finding, huge_shmem_reason(finding), "");
	if (finding->state != STATE_EXPOSED) {
		AUTO_FREE char *reason = huge_shmem_reason(finding);

		if (!reason)
			reason = huge_file_reason(finding);

		/* split_gaps() adds the reason to the evidence. */
		if (reason)
			finding->state = STATE_EXPOSED;
	}
	if (finding->state == STATE_NOT_APPLICABLE)
		remark(finding,
		       "transparent huge pages are off, and none is mapped");
}

/* The needless split is attempted even if huge pages are set to never. */
static void has_huge_pages(struct finding *finding)
{
	if (host_has(THP_DIR))
		finding->state = STATE_EXPOSED;
	else
		expose_for(finding, hugetlb_reason(finding), "");
	if (finding->state == STATE_NOT_APPLICABLE)
		remark(finding, "the host has no huge pages of either kind");
}

static void balances_numa(struct finding *finding)
{
	applies_if_set(finding, NUMA_BALANCING, "NUMA balancing", UINT64_MAX);
}

static void reclaims(struct finding *finding)
{
	AUTO_FREE char *devices = host_read("/proc/swaps");

	finding->state = STATE_EXPOSED;
	if (devices && strchr(devices, '\n'))
		remark(finding, "swap is on");
	else
		remark(finding,
		       "guest RAM in a file is reclaimed even without swap");
}

static void reclaims_with_mglru(struct finding *finding)
{
	applies_if_set(finding, LRU_GEN_ENABLED, "MGLRU", LRU_GEN_CORE);
	if (finding->state == STATE_EXPOSED)
		reclaims(finding);
}

static void faults_asynchronously(struct finding *finding)
{
	AUTO_FREE char *arch = host_arch();

	if (arch_is("x86_64") || arch_is("s390x"))
		reclaims(finding);
	else
		remark(finding, "KVM has no asynchronous page faults on %s",
		       arch);
}

/* Evidence for kernels and architectures that the series does not cover */

/* Linux has this fix of its own on some architectures. */
static void ages_without_lock(struct finding *finding)
{
	AUTO_FREE char *release = host_read("/proc/sys/kernel/osrelease");
	AUTO_FREE char *config = host_read("/boot/config-%s", release ?: "");

	if (!config)
		conclude(
			finding, STATE_UNKNOWN,
			"cannot tell whether KVM ages without the lock, as there is no /boot/config-%s",
			release ?: "");
	else if (strstr(config, "\nCONFIG_KVM_MMU_LOCKLESS_AGING=y"))
		conclude(finding, STATE_FIXED,
			 "the kernel has CONFIG_KVM_MMU_LOCKLESS_AGING");
	else
		conclude(finding, STATE_EXPOSED,
			 "the kernel lacks CONFIG_KVM_MMU_LOCKLESS_AGING");
}

static void checks_before_lock(struct finding *finding)
{
	if (arch_is("x86_64"))
		conclude(
			finding, STATE_UNKNOWN,
			"x86 gained this check in Linux 6.8, and nothing shows whether a kernel has it");
}

/* A patched 6.12 is whole without this switch on riscv, and should not look otherwise. */
static void only_in_newer_series(struct finding *finding)
{
	if (arch_is("riscv64") && host_has(MMU_NOTIFIER_PARAMETERS) &&
	    !host_has(KVM_PARAMETERS "map_around"))
		remark(finding, "only the series for Linux 7.3 adds it");
}

static void is_inherent(struct finding *finding)
{
	remark(finding, "no kernel can merge a page and keep its mapping");
}

bool stall_covers_arch(const struct stall *stall)
{
	AUTO_FREE char *arch = host_arch(), *word = xasprintf(" %s ", arch);

	if (!stall->arches || strstr(stall->arches, word))
		return true;
	return stall->later_arches && strstr(stall->later_arches, word) &&
	       covers_ports();
}

/* Modes of KVM that a fix does not reach */

static bool parameter_is_off(const char *path)
{
	AUTO_FREE char *text = host_read("%s", path);

	return text_equal(text, "N");
}

/* The series covers pKVM on 6.12 and not on 7.3, so only the probe can tell. */
static bool mode_is_pkvm(struct finding *finding, bool switched_on)
{
	if (!switched_on || !boots_with("kvm-arm.mode=protected"))
		return false;

	conclude(
		finding, STATE_UNKNOWN,
		"kvm-arm.mode is protected, which the series covers on some kernels only");
	return true;
}

static bool lacks_svadu(void)
{
	AUTO_FREE char *cpus = host_read("/proc/cpuinfo");

	return cpus && !strstr(cpus, "_svadu");
}

/* A page that is mapped ahead is unaccessed, and so may still make one exit. */
static bool mode_faults_on_each_page(struct finding *finding, bool switched_on)
{
	const char *reason;

	if (!switched_on)
		return false;
	if (parameter_is_off(EPTAD))
		reason = "eptad is off, so each page still takes a short exit";
	else if (arch_is("riscv64") && lacks_svadu())
		reason = "without Svadu, KVM maps no page ahead";
	else
		return mode_is_pkvm(finding, switched_on);

	conclude(finding, STATE_EXPOSED, "%s", reason);
	return true;
}

/* KVM also turns tdp_mmu off when it has no EPT or NPT to use. */
static bool mode_cannot_split(struct finding *finding, bool switched_on)
{
	if (!parameter_is_off(KVM_PARAMETERS "tdp_mmu"))
		return mode_is_pkvm(finding, switched_on);

	conclude(finding, STATE_EXPOSED,
		 "tdp_mmu is off, and the shadow MMU cannot split a mapping");
	return true;
}

static bool mode_unmaps_page_tables(struct finding *finding, bool switched_on)
{
	if (!switched_on || arch_is("x86_64") || arch_is("aarch64") ||
	    (covers_ports() && !arch_is("s390x")))
		return false;

	conclude(
		finding, STATE_EXPOSED,
		"on this architecture the series spares only whole page tables");
	return true;
}

/* On x86 the series does without the lock only in the TDP MMU, with A/D bits. */
static bool mode_needs_lock(struct finding *finding, bool switched_on)
{
	const char *off = NULL;

	if (!arch_is("x86_64"))
		return mode_is_pkvm(finding, switched_on);

	if (!switched_on)
		off = "lockless_aging";
	else if (parameter_is_off(KVM_PARAMETERS "tdp_mmu"))
		off = "tdp_mmu";
	else if (parameter_is_off(EPTAD))
		off = "eptad";
	else
		return false;

	remark(finding, "%s is off", off);
	ages_without_lock(finding);
	return true;
}

/* Guests that a fix does not reach, and that the probe's VM does not stand for */

#define LEFT_OUT ", and the series leaves out guests on those"
#define SHMEM_LEFT_OUT ", and the series leaves out huge pages of shared memory"

static void arm64_nesting_gap(struct finding *finding)
{
	if (boots_with("kvm-arm.mode=nested"))
		conclude(
			finding, STATE_EXPOSED,
			"kvm-arm.mode is nested, and the series leaves out guests that use that");
}

static void powerpc_hash_gap(struct finding *finding)
{
	AUTO_FREE char *cpus = NULL;

	if (arch_is("ppc64le"))
		cpus = host_read("/proc/cpuinfo");
	if (cpus && strstr(cpus, ": Hash"))
		conclude(finding, STATE_EXPOSED,
			 "the MMU is hashed, and the series covers only radix");
}

static void mode_gaps(struct finding *finding)
{
	arm64_nesting_gap(finding);
	powerpc_hash_gap(finding);
}

static void hugetlb_gap(struct finding *finding)
{
	if (!covers_every_backing())
		expose_for(finding, hugetlb_reason(finding), LEFT_OUT);
}

/* Linux splits the mapping of a huge page of shared memory by unmapping it. */
static void huge_shmem_gap(struct finding *finding)
{
	if (!covers_every_backing())
		expose_for(finding, huge_shmem_reason(finding), SHMEM_LEFT_OUT);
}

static void release_gaps(struct finding *finding)
{
	hugetlb_gap(finding);
	powerpc_hash_gap(finding);
}

static void protect_gaps(struct finding *finding)
{
	hugetlb_gap(finding);
	huge_shmem_gap(finding);
	mode_gaps(finding);
}

static void split_gaps(struct finding *finding)
{
	huge_shmem_gap(finding);
	expose_for(finding, huge_file_reason(finding), LEFT_OUT);
	mode_gaps(finding);
	if (arch_is("x86_64") && guests_nest(finding))
		conclude(
			finding, STATE_EXPOSED,
			"a guest runs nested guests, and the shadow MMU cannot split their mappings");
}

static void aging_gaps(struct finding *finding)
{
	if (finding->state == STATE_FIXED && arch_is("x86_64")) {
		struct finding by_linux = {};

		/* Linux's own lockless aging covers nested guests too. */
		ages_without_lock(&by_linux);
		if (by_linux.state != STATE_FIXED && guests_nest(finding))
			conclude(finding, by_linux.state,
				 "a guest runs nested guests; %s",
				 by_linux.evidence);
		finding_destroy(&by_linux);
	}
	guests_heed_locks(finding);
}

/* clang-format off */
const struct stall stalls[] = {
	{
		.name = "release",
		.summary = "guests refault pages that a snapshot has released",
		.switch_name = "keep_on_upgrade",
		.arches = " x86_64 aarch64 riscv64 s390x ",
		.later_arches = " ppc64le ",
		.other_guests = release_gaps,
		.workarounds = { turn_switch_on },
	}, {
		.name = "protect",
		.summary = "write protection takes read access away too",
		.switch_name = "keep_on_write_protect",
		.arches = " x86_64 aarch64 ",
		.later_arches = " riscv64 ppc64le ",
		.overrules = mode_is_pkvm,
		.other_guests = protect_gaps,
		.workarounds = { turn_switch_on },
	}, {
		.name = "huge-split",
		.summary = "splitting a huge page unmaps all of it",
		.applies = uses_thp,
		.switch_name = "keep_on_split",
		.arches = " x86_64 aarch64 ",
		.later_arches = " riscv64 ppc64le ",
		.overrules = mode_cannot_split,
		.other_guests = split_gaps,
		.workarounds = { turn_switch_on },
	}, {
		.name = "vma-split",
		.summary = "remapping one page unmaps the hundreds around it",
		.applies = has_huge_pages,
		.switch_name = "precise_vma_split",
		.workarounds = { turn_switch_on },
	}, {
		.name = "restore",
		.summary = "guests fault on each page that the host already has",
		.switch_name = "map_around",
		.arches = " x86_64 aarch64 riscv64 ",
		.overrules = mode_faults_on_each_page,
		.without_fix = only_in_newer_series,
		.workarounds = { turn_switch_on },
	}, {
		.name = "retry",
		.summary = "an invalidation restarts faults on unrelated pages",
		.switch_name = "precise_retry",
		.arches = " x86_64 aarch64 riscv64 ppc64le ",
		.workarounds = { turn_switch_on },
	}, {
		.name = "retry-lock",
		.summary = "faults that must restart queue for mmu_lock first",
		.switch_name = "early_retry",
		.always = " x86_64 s390x ",
		.without_fix = checks_before_lock,
		.workarounds = { turn_switch_on },
	}, {
		.name = "numa-scan",
		.summary = "NUMA balancing unmaps pages that it will not move",
		.applies = balances_numa,
		.switch_name = "precise_numa_scan",
		.overrules = mode_unmaps_page_tables,
		.other_guests = mode_gaps,
		.workarounds = { turn_switch_on, stop_numa_balancing },
	}, {
		.name = "ksm",
		.summary = "merging unmaps pages, and writes must copy them",
		.applies = ksm_applies,
		.without_fix = is_inherent,
		.workarounds = { unmerge, stop_ksmtuned_and_unmerge },
	}, {
		.name = "aging-lock",
		.summary = "reclaim takes mmu_lock for each page that it ages",
		.applies = reclaims,
		.switch_name = "lockless_aging",
		.arches = " x86_64 aarch64 riscv64 ppc64le ",
		.overrules = mode_needs_lock,
		.without_fix = ages_without_lock,
		.other_guests = aging_gaps,
		.workarounds = { turn_switch_on, lock_guest_ram },
	}, {
		.name = "aging-batch",
		.summary = "MGLRU asks KVM about one page at a time",
		.applies = reclaims_with_mglru,
		.switch_name = "batched_aging",
		.other_guests = guests_heed_locks,
		.workarounds = { turn_switch_on, lock_guest_ram },
	}, {
		.name = "swap-in",
		.summary = "a guest's read of a swapped page counts as a write",
		.applies = faults_asynchronously,
		.switch_name = "precise_async_pf",
		.other_guests = guests_heed_locks,
		.workarounds = { turn_switch_on, lock_guest_ram },
	},
};
/* clang-format on */

const size_t nr_stalls = ARRAY_SIZE(stalls);
