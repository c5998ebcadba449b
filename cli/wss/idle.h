/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_IDLE_H
#define UNSTALL_IDLE_H

#include "cli/wss/measurement.h"

#define IDLE_BITMAP "/sys/kernel/mm/page_idle/bitmap"

/* Measures all the VMs in one window. */
void idle_measure(const struct wss_request *request,
		  struct measurement *measurements, size_t nr);

/* Whether idle_measure() gave up on the VM because its RAM is hugetlb. */
bool idle_met_hugetlb(const struct measurement *measurement);

#endif
