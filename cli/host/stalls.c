// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kinds of stall, and the evidence for each. The kernel's version is never
 * evidence: vendors backport.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/host/files.h"
#include "cli/host/stalls.h"
#include "cli/util/text.h"

#define MM_SWITCH(name) "/sys/module/mmu_notifier/parameters/" name
#define KVM_SWITCH(name) "/sys/module/kvm/parameters/" name
#define THP_ENABLED "/sys/kernel/mm/transparent_hugepage/enabled"
#define KSM_RUN "/sys/kernel/mm/ksm/run"
#define LRU_GEN_ENABLED "/sys/kernel/mm/lru_gen/enabled"
#define NUMA_BALANCING "/proc/sys/kernel/numa_balancing"

#define LRU_GEN_CORE 0x0001
#define LRU_GEN_BATCHED 0x0008

#define conclude(finding, verdict, ...) \
	((finding)->state = (verdict),  \
	 append(&(finding)->evidence, "; ", __VA_ARGS__))

static void cannot_read(struct finding *finding, const char *path)
{
	AUTO_FREE char *why = host_explain(path, errno);

	conclude(finding, STATE_UNKNOWN, "%s", why);
}

/* Concludes for itself, and returns NULL, unless the file can be read. */
static char *read_setting(struct finding *finding, const char *path,
			  const char *feature)
{
	char *text = host_read("%s", path);

	if (!text && errno == ENOENT)
		conclude(finding, STATE_NOT_APPLICABLE, "the kernel has no %s",
			 feature);
	else if (!text)
		cannot_read(finding, path);
	return text;
}

/* Exposed if any bit of @mask is set. Undoing restores the whole value. */
static void applies_if_set(struct finding *finding, const char *path,
			   const char *feature, uint64_t mask)
{
	AUTO_FREE char *text = read_setting(finding, path, feature);
	uint64_t value;

	if (!text)
		return;
	if (!text_number(text, 0, &value)) {
		conclude(finding, STATE_UNKNOWN, "%s reads '%.20s'", path,
			 text);
	} else if (value & mask) {
		conclude(finding, STATE_EXPOSED, "%s is on", feature);
		finding->undo = xasprintf("echo %s > %s", text, path);
	} else {
		conclude(finding, STATE_NOT_APPLICABLE, "%s is off", feature);
	}
}

static void uses_thp(struct finding *finding)
{
	AUTO_FREE char *modes =
		read_setting(finding, THP_ENABLED, "transparent huge pages");
	char *mode = modes ? strchr(modes, '[') : NULL;

	if (!modes)
		return;
	if (!mode) {
		conclude(finding, STATE_UNKNOWN, THP_ENABLED " marks no mode");
		return;
	}
	*strchrnul(++mode, ']') = '\0';
	conclude(finding,
		 strcmp(mode, "never") ? STATE_EXPOSED : STATE_NOT_APPLICABLE,
		 "transparent huge pages are set to %s", mode);
	finding->undo = xasprintf("echo %s > " THP_ENABLED, mode);
}

/* The needless split is attempted even if huge pages are set to never. */
static void has_thp(struct finding *finding)
{
	free(read_setting(finding, THP_ENABLED, "transparent huge pages"));
}

static void balances_numa(struct finding *finding)
{
	applies_if_set(finding, NUMA_BALANCING, "NUMA balancing", UINT64_MAX);
}

static void runs_ksm(struct finding *finding)
{
	applies_if_set(finding, KSM_RUN, "KSM", 1);
}

static void swaps(struct finding *finding)
{
	AUTO_FREE char *devices = read_setting(finding, "/proc/swaps", "swap");

	if (devices && strchr(devices, '\n'))
		conclude(finding, STATE_EXPOSED, "swap is on");
	else if (devices)
		conclude(
			finding, STATE_NOT_APPLICABLE,
			"there is no swap, so only guest RAM in a disk file is reclaimed");
}

static void swaps_with_mglru(struct finding *finding)
{
	swaps(finding);
	if (finding->state == STATE_EXPOSED)
		applies_if_set(finding, LRU_GEN_ENABLED, "MGLRU", LRU_GEN_CORE);
}

static void swaps_on_x86(struct finding *finding)
{
	AUTO_FREE char *arch = host_arch();

	if (strcmp(arch, "x86_64"))
		conclude(finding, STATE_NOT_APPLICABLE,
			 "KVM has no asynchronous page faults on %s", arch);
	else
		swaps(finding);
}

/* Linux has this fix of its own on some architectures. */
static void ages_without_lock(struct finding *finding)
{
	AUTO_FREE char *release = host_read("/proc/sys/kernel/osrelease");
	AUTO_FREE char *config = host_read("/boot/config-%s", release ?: "");

	if (!config)
		conclude(
			finding, STATE_UNKNOWN,
			"no /boot/config-%s tells whether KVM ages without the lock",
			release ?: "");
	else if (strstr(config, "\nCONFIG_KVM_MMU_LOCKLESS_AGING=y"))
		conclude(finding, STATE_FIXED,
			 "the kernel has CONFIG_KVM_MMU_LOCKLESS_AGING");
	else
		conclude(finding, STATE_EXPOSED,
			 "the kernel lacks CONFIG_KVM_MMU_LOCKLESS_AGING");
}

static bool parameter_is_off(const char *path)
{
	AUTO_FREE char *text = host_read("%s", path);

	return text_equal(text, "N");
}

/* The series does without the lock only in the TDP MMU, and with A/D bits. */
static bool x86_needs_own_ager(struct finding *finding)
{
	static const char *const needed[] = {
		KVM_SWITCH("lockless_aging"),
		KVM_SWITCH("tdp_mmu"),
		"/sys/module/kvm_intel/parameters/eptad",
	};
	AUTO_FREE char *arch = host_arch();

	for (size_t i = 0; i < ARRAY_SIZE(needed); i++) {
		if (strcmp(arch, "x86_64") || !parameter_is_off(needed[i]))
			continue;
		conclude(finding, STATE_EXPOSED, "%s is off",
			 basename(needed[i]));
		ages_without_lock(finding);
		return true;
	}
	return false;
}

static void checks_before_lock(struct finding *finding)
{
	AUTO_FREE char *arch = host_arch();

	if (!strcmp(arch, "x86_64"))
		conclude(
			finding, STATE_UNKNOWN,
			"x86 gained this check in Linux 6.8, and nothing shows whether a kernel has it");
}

static void is_inherent(struct finding *finding)
{
	conclude(finding, STATE_EXPOSED,
		 "no kernel can merge a page and keep its mapping");
}

/* clang-format off */
const struct stall stalls[] = {
	{
		.name = "release",
		.summary = "guests refault pages that a snapshot has released",
		.switch_path = MM_SWITCH("keep_on_upgrade"),
		.arches = " x86_64 aarch64 riscv64 s390x ",
		.workaround = "save VMs by migrating to a file, not with background-snapshot",
		.cost = "the image is of the moment that the save ends, and can be larger",
		.undo = "turn background-snapshot on again",
	}, {
		.name = "protect",
		.summary = "write protection takes read access away too",
		.switch_path = MM_SWITCH("keep_on_write_protect"),
		.arches = " x86_64 aarch64 ",
		.workaround = "track writes with KVM's dirty log, not userfaultfd or soft-dirty",
		.cost = "it misses the monitor's own writes, and cannot hold a write back",
		.undo = "return to the earlier way of tracking",
	}, {
		.name = "huge-split",
		.summary = "splitting a huge page unmaps all of it",
		.applies = uses_thp,
		.switch_path = MM_SWITCH("keep_on_split"),
		.arches = " x86_64 aarch64 ",
		.workaround = "echo never > " THP_ENABLED,
		.cost = "VMs started after that miss the TLB more, which is usually worse than this stall",
		.undo = "write the earlier mode to " THP_ENABLED,
	}, {
		.name = "vma-split",
		.summary = "remapping one page unmaps the hundreds around it",
		.applies = has_thp,
		.switch_path = MM_SWITCH("precise_vma_split"),
		.workaround = "have the balloon use MADV_DONTNEED, not mmap(MAP_FIXED)",
		.cost = "on a private file mapping, the page then reads as the file, not as zeroes",
		.undo = "return to mmap(MAP_FIXED)",
	}, {
		.name = "retry",
		.summary = "an invalidation restarts faults on unrelated pages",
		.switch_path = KVM_SWITCH("precise_retry"),
		.workaround = "turn off free page reporting and automatic ballooning",
		.cost = "guests keep the memory that they have freed",
		.undo = "turn them on again",
	}, {
		.name = "retry-lock",
		.summary = "faults that must restart queue for mmu_lock first",
		.switch_path = KVM_SWITCH("early_retry"),
		.always = " x86_64 s390x ",
		.without_fix = checks_before_lock,
		.workaround = "run more VMs with fewer vCPUs each",
		.cost = "the work must be able to spread over VMs",
		.undo = "give the vCPUs back",
	}, {
		.name = "numa-scan",
		.summary = "NUMA balancing unmaps pages that it will not move",
		.applies = balances_numa,
		.switch_path = MM_SWITCH("precise_numa_scan"),
		.workaround = "echo 0 > " NUMA_BALANCING,
		.cost = "memory no longer follows vCPUs: bind each VM to a node",
		.undo = "echo 1 > " NUMA_BALANCING,
	}, {
		.name = "ksm",
		.summary = "merging unmaps pages, and writes must copy them",
		.applies = runs_ksm,
		.without_fix = is_inherent,
		.workaround = "echo 0 > " KSM_RUN,
		.cost = "nothing more is merged, so memory use grows",
		.undo = "echo 1 > " KSM_RUN,
	}, {
		.name = "aging-lock",
		.summary = "reclaim takes mmu_lock for each page that it ages",
		.applies = swaps,
		.switch_path = KVM_SWITCH("lockless_aging"),
		.arches = " x86_64 aarch64 riscv64 ppc64le ",
		.overrules = x86_needs_own_ager,
		.without_fix = ages_without_lock,
		.workaround = "set memory.min of the VM's cgroup to its size",
		.cost = "its cold memory stays resident",
		.undo = "set memory.min back",
	}, {
		.name = "aging-batch",
		.summary = "MGLRU asks KVM about one page at a time",
		.applies = swaps_with_mglru,
		.switch_path = LRU_GEN_ENABLED,
		.switch_bit = LRU_GEN_BATCHED,
		.workaround = "echo 1 > " LRU_GEN_ENABLED,
		.cost = "MGLRU stops walking page tables, so reclaim spends more time in the reverse map",
		.undo = "echo y > " LRU_GEN_ENABLED,
	}, {
		.name = "swap-in",
		.summary = "a guest's read of a swapped page counts as a write",
		.applies = swaps_on_x86,
		.switch_path = KVM_SWITCH("precise_async_pf"),
		.workaround = "boot guests with no-kvmapf and keep their RAM out of swap",
		.cost = "their cold memory stays resident",
		.undo = "let them swap again",
	},
};
/* clang-format on */

const size_t nr_stalls = ARRAY_SIZE(stalls);

static void advise_switch(const struct stall *stall, struct finding *finding,
			  const char *on, const char *off)
{
	free(finding->undo);
	finding->workaround = xasprintf("echo %s > %s", on, stall->switch_path);
	finding->undo = xasprintf("echo %s > %s", off, stall->switch_path);
	finding->cost = "none known; it is on by default";
}

static void judge_bit(const struct stall *stall, struct finding *finding,
		      const char *text)
{
	uint64_t value = 0;

	text_number(text, 0, &value);
	conclude(finding,
		 value & stall->switch_bit ? STATE_FIXED : STATE_EXPOSED,
		 "bit %#06x of lru_gen/enabled is %s", stall->switch_bit,
		 value & stall->switch_bit ? "set" : "clear");

	/* The file is Linux's own. The bit exists if the other switches do. */
	if (finding->state == STATE_EXPOSED &&
	    host_has(KVM_SWITCH("lockless_aging"))) {
		AUTO_FREE char *on = xasprintf(
			"%#06jx", (uintmax_t)(value | stall->switch_bit));

		advise_switch(stall, finding, on, text);
	}
}

/* Returns false if the series has no say here. */
static bool judge_switch(const struct stall *stall, struct finding *finding)
{
	AUTO_FREE char *arch = host_arch(), *word = xasprintf(" %s ", arch);
	AUTO_FREE char *text = host_read("%s", stall->switch_path);
	const char *name = basename(stall->switch_path);

	if (!text && errno == ENOENT) {
		conclude(finding, STATE_EXPOSED, "the kernel has no switch %s",
			 name);
		return false;
	}
	if (!text) {
		cannot_read(finding, stall->switch_path);
	} else if (stall->arches && !strstr(stall->arches, word)) {
		conclude(finding, STATE_EXPOSED, "%s has no effect on %s", name,
			 arch);
		return false;
	} else if (stall->always && strstr(stall->always, word)) {
		conclude(
			finding, STATE_FIXED,
			"the kernel has the series, and %s needs no switch for this",
			arch);
	} else if (stall->overrules && stall->overrules(finding)) {
		if (finding->state != STATE_FIXED && !strcmp(text, "N"))
			advise_switch(stall, finding, "Y", "N");
	} else if (stall->switch_bit) {
		judge_bit(stall, finding, text);
	} else if (!strcmp(text, "Y")) {
		conclude(finding, STATE_FIXED, "%s is on", name);
	} else if (!strcmp(text, "N")) {
		conclude(finding, STATE_EXPOSED, "%s is off", name);
		advise_switch(stall, finding, "Y", "N");
	} else {
		conclude(finding, STATE_UNKNOWN, "%s reads '%.20s'", name,
			 text);
	}
	return true;
}

/* A file that is missing proves something only if its neighbours are there. */
static void look_for_kvm(struct finding *finding)
{
	static const char *const landmarks[] = { "/sys/module",
						 "/sys/kernel/mm",
						 "/proc/sys/kernel" };

	for (size_t i = 0; i < ARRAY_SIZE(landmarks); i++) {
		if (!host_has(landmarks[i])) {
			cannot_read(finding, landmarks[i]);
			return;
		}
	}
	if (!host_has("/sys/module/kvm") && !host_has("/sys/class/misc/kvm"))
		conclude(finding, STATE_UNKNOWN, "KVM is not loaded");
}

void stall_examine(const struct stall *stall, struct finding *finding)
{
	*finding =
		(struct finding){ .state = STATE_EXPOSED, .cost = stall->cost };

	look_for_kvm(finding);
	if (finding->state == STATE_EXPOSED && stall->applies)
		stall->applies(finding);
	if (finding->state == STATE_EXPOSED &&
	    !(stall->switch_path && judge_switch(stall, finding)) &&
	    stall->without_fix)
		stall->without_fix(finding);

	finding->workaround = finding->workaround ?: xstrdup(stall->workaround);
	finding->undo = finding->undo ?: xstrdup(stall->undo);
}

void finding_destroy(struct finding *finding)
{
	free(finding->evidence);
	free(finding->workaround);
	free(finding->undo);
}
