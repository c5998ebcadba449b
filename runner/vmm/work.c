// SPDX-License-Identifier: GPL-2.0-only
/* One command shared out among all vCPUs of a VM. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "runner/measure/hist.h"
#include "runner/vmm/vm.h"

void vm_start(struct vm *vm, const struct guest_cmd *cmd)
{
	uint64_t page_size = cmd->page_size ?: host_page_size();
	uint64_t step = cmd->step ?: 1;
	uint64_t nr_visits = (cmd->nr_pages + step - 1) / step;

	for (unsigned int i = 0; i < vm->nr_vcpus; i++) {
		uint64_t first = nr_visits * i / vm->nr_vcpus * step;
		uint64_t end = nr_visits * (i + 1) / vm->nr_vcpus * step;
		struct guest_cmd share = *cmd;

		share.gpa += first * page_size;
		share.id += first;
		share.nr_pages = MIN(end, cmd->nr_pages) - first;
		vcpu_start(&vm->vcpus[i], &share);
	}
}

void vm_stop(struct vm *vm)
{
	for (unsigned int i = 0; i < vm->nr_vcpus; i++)
		vcpu_stop(&vm->vcpus[i]);
}

bool vm_is_busy(struct vm *vm)
{
	for (unsigned int i = 0; i < vm->nr_vcpus; i++) {
		if (vcpu_is_busy(&vm->vcpus[i]))
			return true;
	}
	return false;
}

static void add_result(struct vm_result *sum, const struct vcpu *vcpu)
{
	const struct guest_result *result = &vcpu->ctl->result;
	double ns = (double)result->ticks * vcpu->vm->ns_per_tick;

	if (!sum->wrong_bytes)
		sum->first_wrong_gpa = result->first_wrong_gpa;
	sum->wrong_bytes += result->wrong_bytes;
	sum->accesses += result->accesses;
	if (result->accesses)
		sum->accesses_per_s +=
			(double)result->accesses * NSEC_PER_SEC / ns;
	sum->elapsed_ns = fmax(sum->elapsed_ns, ns);
	hist_merge(&sum->hist, &vcpu->ctl->hist);
}

int vm_wait(struct vm *vm, struct vm_result *result)
{
	int first_err = 0;

	if (result)
		memset(result, 0, sizeof(*result));
	for (unsigned int i = 0; i < vm->nr_vcpus; i++) {
		int err = vcpu_wait(&vm->vcpus[i]);

		if (!first_err)
			first_err = err;
		if (result)
			add_result(result, &vm->vcpus[i]);
	}
	return first_err;
}

int vm_run(struct vm *vm, const struct guest_cmd *cmd, struct vm_result *result)
{
	vm_start(vm, cmd);
	return vm_wait(vm, result);
}
