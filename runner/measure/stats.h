/* SPDX-License-Identifier: GPL-2.0-only */
/* KVM's binary statistics. All quiet. */
#ifndef RUNNER_MEASURE_STATS_H
#define RUNNER_MEASURE_STATS_H

#include <sys/types.h>

/* The statistics descriptor of a VM's or a vCPU's descriptor. */
int stats_open(int kvm_object_fd);

/* Where in that file the 64-bit value of @name is, or a negative errno. */
off_t stats_find(int stats_fd, const char *name);

#endif
