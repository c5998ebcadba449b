/* SPDX-License-Identifier: GPL-2.0-only */
/* The option --with, by which a scenario's user chooses its VM's features. */
#ifndef RUNNER_HARNESS_VM_FEATURES_H
#define RUNNER_HARNESS_VM_FEATURES_H

#include "runner/harness/options.h"
#include "runner/host/memory.h"

/* In the order of the VM_* bits. */
extern const char *const vm_feature_names[];

/* clang-format off */
#define VM_FEATURES_OPTION(features)					\
	{ "with", OPT_LIST, features, NULL,				\
	  .help = "what the VM has besides", .choices = vm_feature_names }
/* clang-format on */

/* Add "NAME=on" for each feature to an open record. */
void record_vm_features(uint64_t features);

/* Why a VM with these features cannot map such memory, or NULL. */
const char *vm_features_lack(uint64_t features, struct memory_kind kind);

#endif
