// SPDX-License-Identifier: GPL-2.0-only
/*
 * Waits for asynchronous faults, in the x86 BPF program compiled as plain C. This
 * calls the probes as KVM would, so it cannot tell whether they are attached there.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#pragma GCC diagnostic ignored "-Wunknown-pragmas"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"

#define __bpf__
#define FOR_x86_64
#define preserve_access_index annotate("")

/* In place of libbpf's headers and the kernel's helpers. */
#define __BPF_HELPERS__
#define __BPF_CORE_READ_H__
#define SEC(name)
#define __uint(name, value) int name
#define bpf_core_field_exists(member) false
#define bpf_get_stack(context, stack, size, flags) (memset(stack, 0, size), 0)
#define bpf_ktime_get_ns() clock_ns
#define bpf_map_lookup_elem(map, key) ((void)(key), lookup(map))
#define bpf_map_update_elem(map, key, value, flags)
#define bpf_probe_read_kernel(to, size, from) memcpy(to, from, size)
#define current_task() (&thread)

#include "cli/watch/bpf/kernel.h"

static struct task_struct thread = { .pid = 111, .tgid = 11 };
static __u64 clock_ns;
static void *lookup(const void *map);

/* NOLINTNEXTLINE(bugprone-suspicious-include) */
#include "cli/watch/bpf/probes.c"

#define MS 1000000

static struct tables host_tables;
static struct kvm_vcpu guest_vcpu;
static const struct vcpu_slot *const its_slot = &host_tables.vcpus[111];

static void *lookup(const void *map)
{
	return map == &unstall_tables ? &host_tables : NULL;
}

static int forget(void **state)
{
	memset(&host_tables, 0, sizeof(host_tables));
	guest_vcpu.async_pf.queued = 0;
	clock_ns = MS;
	return 0;
}

static void fault_on_swapped_page(void)
{
	struct kvm_memory_slot memslot = {};
	struct kvm_page_fault fault = { .slot = &memslot };
	__u64 args[] = { (uintptr_t)&guest_vcpu, (uintptr_t)&fault };

	begin_kvm_tdp_page_fault(args);
	guest_vcpu.async_pf.queued++;
	end_kvm_tdp_page_fault(args);
}

static void cancel(void)
{
	guest_vcpu.async_pf.queued = 0;
	cancel_waits(NULL);
}

/* The command counts a stall for as long as wait_ns is set. */
static void a_cancelled_wait_is_over(void **state)
{
	fault_on_swapped_page();
	assert_int_equal(its_slot->wait_ns, MS);
	cancel();
	assert_int_equal(its_slot->wait_ns, 0);
}

static void the_next_wait_is_timed_from_its_own_fault(void **state)
{
	fault_on_swapped_page();
	cancel();
	clock_ns += 900 * MS;
	fault_on_swapped_page();
	clock_ns += 2 * MS;
	page_ready(NULL);
	assert_int_equal(its_slot->sums.other_ns[CAUSE_SWAP_IN], 2 * MS);
	assert_int_equal(its_slot->wait_ns, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_cancelled_wait_is_over, forget),
		cmocka_unit_test_setup(
			the_next_wait_is_timed_from_its_own_fault, forget),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
