/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_SAMPLING_H
#define UNSTALL_SAMPLING_H

#include "cli/wss/measurement.h"

/* Estimates the VMs' working sets through DAMON, up to 64 in one window. */
void sampling_measure(const struct wss_request *request,
		      struct measurement **measurements, size_t nr);

#endif
