/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_KSM_H
#define UNSTALL_KSM_H

#include "cli/check/finding.h"

#define KSM_DIR "/sys/kernel/mm/ksm"
#define KSM_RUN KSM_DIR "/run"

enum ksm_tuner {
	TUNER_NONE,
	TUNER_SERVICE, /* ksmtuned, as systemd's unit of that name */
	TUNER_OTHER, /* ksmtuned, started in some other way */
};

struct ksm {
	uint64_t run;
	/* Pages that a write must copy, and the memory that copying all takes. */
	uint64_t nr_merged, saved_kib;
	enum ksm_tuner tuner;
};

void ksm_read(struct finding *finding, struct ksm *ksm);

/* Exposed if KSM merges, has merged or is about to. */
void ksm_applies(struct finding *finding);

#endif
