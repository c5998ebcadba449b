/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a hypervisor keeps what it needs: after its own two page tables. */
#ifndef RUNNER_ARCH_X86_64_GUEST_NEST_H
#define RUNNER_ARCH_X86_64_GUEST_NEST_H

#include "runner/guest/layout.h"

#define NEST_PAGE_SIZE 0x1000UL

/* Each is a root, and then a table of gigabytes. */
#define NEST_GUEST_TABLES (GUEST_TABLES + 2 * NEST_PAGE_SIZE)
#define NEST_SECOND_STAGE (GUEST_TABLES + 4 * NEST_PAGE_SIZE)

/* Each vCPU has a page for the processor's own use, and a VMCB or a VMCS. */
#define NEST_VCPUS (GUEST_TABLES + 6 * NEST_PAGE_SIZE)
#define NEST_VCPU_SIZE (2 * NEST_PAGE_SIZE)
#define NEST_MAX_VCPUS ((GUEST_VCPUS - NEST_VCPUS) / NEST_VCPU_SIZE)

/* Only a nested guest has memory at this address. */
#define NEST_CR3 (GUEST_LIMIT + NEST_GUEST_TABLES)

#endif
