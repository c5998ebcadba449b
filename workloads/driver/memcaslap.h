/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading the report that memcaslap ends with. */
#ifndef WORKLOADS_DRIVER_MEMCASLAP_H
#define WORKLOADS_DRIVER_MEMCASLAP_H

#include "runner/guest/hist.h"

struct memcaslap_report {
	double gets, misses, wrong, ops_per_s, mean_ns;
	/* memcaslap's buckets are powers of two. Each counts at its end. */
	struct hist latency;
};

int memcaslap_parse(const char *text, struct memcaslap_report *report);

#endif
