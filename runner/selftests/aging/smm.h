/* SPDX-License-Identifier: GPL-2.0-only */
/* A VM's second address space, which x86 has for system management mode. */
#ifndef RUNNER_SELFTESTS_AGING_SMM_H
#define RUNNER_SELFTESTS_AGING_SMM_H

#include "runner/vmm/vm.h"

bool smm_supported(const struct vm *vm);

/* Give the second address space the slots that the first has now. */
int smm_copy_slots(const struct vm *vm);

/* Move an idle vCPU between the two. It goes on running the same code. */
int smm_enter(const struct vcpu *vcpu);
int smm_leave(const struct vcpu *vcpu);

#endif
