// SPDX-License-Identifier: GPL-2.0-only
/* KSM stalls guests if it runs, if pages stay merged, or if ksmtuned runs. */
#include "cli/check/ksm.h"

#include <ctype.h>
#include <inttypes.h>
#include <unistd.h>

#include "cli/host/files.h"
#include "cli/util/text.h"

#define KSM_RUN_MERGE 1
#define TUNER_UNIT "system.slice/ksmtuned.service"

static bool is_running(struct finding *finding, const char *program)
{
	DIR *processes = host_opendir("/proc");
	struct dirent *process;
	bool found = false;

	if (!processes) {
		doubt_unreadable(finding, "/proc");
		return false;
	}
	while (!found && (process = readdir(processes))) {
		AUTO_FREE char *name = NULL;

		if (isdigit((unsigned char)process->d_name[0]))
			name = host_read("/proc/%s/comm", process->d_name);
		found = text_equal(name, program);
	}
	closedir(processes);
	return found;
}

/* A unit has a cgroup while it runs, which shows even where /proc hides it. */
static enum ksm_tuner find_tuner(struct finding *finding)
{
	if (host_has("/sys/fs/cgroup/" TUNER_UNIT) ||
	    host_has("/sys/fs/cgroup/systemd/" TUNER_UNIT))
		return TUNER_SERVICE;
	return is_running(finding, "ksmtuned") ? TUNER_OTHER : TUNER_NONE;
}

void ksm_read(struct finding *finding, struct ksm *ksm)
{
	uint64_t nr_saved = setting_number(finding, KSM_DIR "/pages_sharing") +
			    setting_number(finding, KSM_DIR "/ksm_zero_pages");

	ksm->run = setting_number(finding, KSM_RUN);
	ksm->nr_merged =
		nr_saved + setting_number(finding, KSM_DIR "/pages_shared");
	ksm->saved_kib = nr_saved * (getpagesize() >> 10);
	ksm->tuner = find_tuner(finding);
}

void ksm_applies(struct finding *finding)
{
	struct ksm ksm;

	if (!host_has(KSM_DIR)) {
		remark(finding, "the kernel has no KSM");
		return;
	}

	ksm_read(finding, &ksm);
	if (ksm.run & KSM_RUN_MERGE)
		conclude(finding, STATE_EXPOSED, "KSM is on");
	if (ksm.nr_merged)
		conclude(finding, STATE_EXPOSED, "%" PRIu64 " pages are merged",
			 ksm.nr_merged);
	if (ksm.tuner)
		conclude(
			finding, STATE_EXPOSED,
			"ksmtuned is running, and turns KSM on when memory is short");
	if (finding->state == STATE_NOT_APPLICABLE)
		remark(finding, "KSM is off, and no page is merged");
}
