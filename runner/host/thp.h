/* SPDX-License-Identifier: GPL-2.0-only */
/* The host's policies for transparent huge pages. */
#ifndef RUNNER_HOST_THP_H
#define RUNNER_HOST_THP_H

/* As knob_set(), and also put back what the kernel changes along with it. */
int thp_set_policy(const char *path, const char *policy);

#endif
