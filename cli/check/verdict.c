// SPDX-License-Identifier: GPL-2.0-only
/* From the evidence for a stall to a verdict. */
#include "cli/check/verdict.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "cli/host/files.h"
#include "cli/util/text.h"

#define EXPOSED_SHARE 0.5

enum position {
	SWITCH_ABSENT,
	SWITCH_UNREADABLE,
	SWITCH_OFF,
	SWITCH_ON,
};

/* After SWITCH_UNREADABLE, errno says why. */
static enum position read_switch(const struct kernel_switch *sw)
{
	AUTO_FREE char *text = host_read("%s", sw->path);
	uint64_t bits;

	if (!text && errno == ENOENT)
		return SWITCH_ABSENT;
	if (!text)
		return SWITCH_UNREADABLE;
	if (text_equal(text, "Y"))
		return SWITCH_ON;
	if (text_equal(text, "N"))
		return SWITCH_OFF;

	errno = EINVAL;
	if (!sw->bit || !text_number(text, 0, &bits))
		return SWITCH_UNREADABLE;
	if (bits & sw->bit)
		return SWITCH_ON;
	return host_has(SWITCH_BITS_WITNESS) ? SWITCH_OFF : SWITCH_ABSENT;
}

static char *name_switch(const struct kernel_switch *sw)
{
	if (sw->bit)
		return xasprintf("%#06x in lru_gen/enabled", sw->bit);
	return xstrdup(sw->name);
}

/* Returns false if the series does not apply to this kernel or architecture. */
static bool judge_switch(const struct stall *stall, enum position position,
			 struct finding *finding)
{
	AUTO_FREE char *arch = host_arch(), *word = xasprintf(" %s ", arch);
	AUTO_FREE char *name = name_switch(switch_find(stall->switch_name));
	bool on = position == SWITCH_ON;

	if (position == SWITCH_ABSENT) {
		remark(finding, "the kernel has no switch %s", name);
		return false;
	}
	if (!stall_covers_arch(stall)) {
		remark(finding, "%s has no effect on %s", name, arch);
		return false;
	}

	if (stall->always && strstr(stall->always, word)) {
		conclude(
			finding, STATE_FIXED,
			"the kernel has the series, and %s needs no switch for this",
			arch);
		return true;
	}
	if (stall->overrules && stall->overrules(finding, on))
		return true;

	if (on)
		conclude(finding, STATE_FIXED, "%s is on", name);
	else
		conclude(finding, STATE_EXPOSED, "%s is off", name);
	return true;
}

static void cannot_read(struct finding *finding, const char *path)
{
	finding->state = STATE_UNKNOWN;
	doubt_unreadable(finding, path);
}

static void judge_kernel(const struct stall *stall, struct finding *finding)
{
	if (stall->switch_name) {
		const struct kernel_switch *sw =
			switch_find(stall->switch_name);
		enum position position = read_switch(sw);

		if (position == SWITCH_UNREADABLE) {
			cannot_read(finding, sw->path);
			return;
		}
		if (judge_switch(stall, position, finding))
			return;
	}
	if (stall->without_fix)
		stall->without_fix(finding);
}

/* A missing switch means a stock kernel only if sysfs and procfs are mounted. */
static bool sees_kvm(struct finding *finding)
{
	static const char *const landmarks[] = { "/sys/module",
						 "/sys/kernel/mm",
						 "/proc/sys/kernel" };

	for (size_t i = 0; i < ARRAY_SIZE(landmarks); i++) {
		if (!host_has(landmarks[i])) {
			cannot_read(finding, landmarks[i]);
			return false;
		}
	}
	if (host_has("/sys/module/kvm") || host_has("/sys/class/misc/kvm"))
		return true;
	conclude(finding, STATE_UNKNOWN, "KVM is not loaded");
	return false;
}

/* What was seen to happen outranks what a setting says. */
static void weigh_sighting(const struct sighting *sighting,
			   struct finding *finding)
{
	remark(finding, "%s", sighting->evidence);
	finding->probed = !isnan(sighting->share);
	if (!finding->probed)
		return;
	if (sighting->share >= EXPOSED_SHARE)
		finding->state = STATE_EXPOSED;
	else
		finding->state = STATE_FIXED;
}

static void advise(const struct stall *stall, struct finding *finding)
{
	for (int i = 0; i < MAX_WORKAROUNDS && stall->workarounds[i]; i++)
		if (stall->workarounds[i](stall, finding))
			return;
}

void stall_examine(const struct stall *stall, const struct sighting *sighting,
		   struct finding *finding)
{
	*finding = (struct finding){ .state = STATE_NOT_APPLICABLE };
	if (!sees_kvm(finding))
		return;

	if (stall->applies)
		stall->applies(finding);
	else
		finding->state = STATE_EXPOSED;
	if (finding->state == STATE_NOT_APPLICABLE)
		return;

	if (finding->state == STATE_EXPOSED)
		judge_kernel(stall, finding);
	if (sighting && stall->switch_name)
		weigh_sighting(sighting, finding);
	if (stall->other_guests)
		stall->other_guests(finding);
	if (finding->state == STATE_EXPOSED)
		advise(stall, finding);
}

bool stall_needs_only_switch(const struct stall *stall)
{
	struct finding if_on = { .state = STATE_EXPOSED };

	if (read_switch(switch_find(stall->switch_name)) != SWITCH_OFF)
		return false;
	judge_switch(stall, SWITCH_ON, &if_on);
	if (stall->other_guests)
		stall->other_guests(&if_on);
	finding_destroy(&if_on);
	return if_on.state == STATE_FIXED;
}
