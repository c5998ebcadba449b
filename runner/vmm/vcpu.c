// SPDX-License-Identifier: GPL-2.0-only
/* vCPUs: one thread each, which sleeps between commands. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runner/harness/compat.h"
#include "runner/harness/watchdog.h"
#include "runner/vmm/arch.h"
#include "runner/vmm/dirty_ring.h"

#define SIGKICK SIGRTMIN
#define THREAD_STACK_SIZE (256 * KIB)

int vcpu_set_reg(struct vcpu *vcpu, uint64_t id, uint64_t value)
{
	struct kvm_one_reg reg = { .id = id, .addr = (uintptr_t)&value };

	return kvm_ioctl(vcpu->fd, KVM_SET_ONE_REG, &reg);
}

int vcpu_set_regs(struct vcpu *vcpu, const uint64_t (*values)[2], size_t nr)
{
	int err;

	for (size_t i = 0; i < nr; i++) {
		err = vcpu_set_reg(vcpu, values[i][0], values[i][1]);
		if (err)
			return err;
	}
	return 0;
}

int vcpu_get_reg(struct vcpu *vcpu, uint64_t id, uint64_t *value)
{
	uint64_t got = 0;
	struct kvm_one_reg reg = { .id = id, .addr = (uintptr_t)&got };
	int err = kvm_ioctl(vcpu->fd, KVM_GET_ONE_REG, &reg);

	*value = got;
	return err;
}

static int report_exit(struct vcpu *vcpu, int err)
{
	if (err)
		return fail_errno(-err, "vCPU %u cannot run", vcpu->id);
	return fail(EIO, "vCPU %u stopped with KVM exit reason %u", vcpu->id,
		    vcpu->run->exit_reason);
}

static int serve_exit(struct vcpu *vcpu, int err)
{
	if (!err && vcpu->run->exit_reason == KVM_EXIT_DIRTY_RING_FULL) {
		vcpu->nr_full_rings++;
		return dirty_rings_harvest(vcpu->vm);
	}
	if (vcpu->handle_exit)
		return vcpu->handle_exit(vcpu, err);
	return report_exit(vcpu, err);
}

static int run_to_doorbell(struct vcpu *vcpu)
{
	while (!__atomic_load_n(&vcpu->run->immediate_exit, __ATOMIC_RELAXED)) {
		int err = 0;

		if (ioctl(vcpu->fd, KVM_RUN, 0) < 0)
			err = -errno;
		vcpu->nr_exits++;
		if (err == -EINTR || err == -EAGAIN)
			continue;
		if (!err && arch_is_doorbell(vcpu)) {
			if (vcpu->ctl->done)
				return 0;
			return fail(EIO, "the guest crashed on vCPU %u",
				    vcpu->id);
		}
		err = serve_exit(vcpu, err);
		if (err)
			return err;
	}
	return -EINTR;
}

static void *vcpu_thread(void *arg)
{
	struct vcpu *vcpu = arg;

	pthread_mutex_lock(&vcpu->lock);
	vcpu->tid = gettid();
	while (!vcpu->quit) {
		int err;

		if (!vcpu->busy) {
			pthread_cond_wait(&vcpu->changed, &vcpu->lock);
			continue;
		}
		pthread_mutex_unlock(&vcpu->lock);
		err = run_to_doorbell(vcpu);
		pthread_mutex_lock(&vcpu->lock);
		vcpu->err = err;
		vcpu->busy = false;
		pthread_cond_broadcast(&vcpu->changed);
	}
	pthread_mutex_unlock(&vcpu->lock);
	return NULL;
}

/* The signal has done its work by interrupting KVM_RUN. */
static void handle_kick(int signo)
{
	(void)signo;
}

static int create_thread(struct vcpu *vcpu)
{
	struct sigaction action = { .sa_handler = handle_kick };
	pthread_attr_t attr;
	int errnum;

	sigaction(SIGKICK, &action, NULL);
	pthread_mutex_init(&vcpu->lock, NULL);
	pthread_cond_init(&vcpu->changed, NULL);

	/* Too small for THP, which would cost 2 MiB for each vCPU. */
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, THREAD_STACK_SIZE);
	errnum = pthread_create(&vcpu->thread, &attr, vcpu_thread, vcpu);
	pthread_attr_destroy(&attr);
	if (errnum)
		return fail_errno(errnum, "cannot create a vCPU thread");
	vcpu->has_thread = true;
	return 0;
}

/* vcpu_destroy() cleans up after a failure too. */
int vcpu_create(struct vm *vm, unsigned int id)
{
	struct vcpu *vcpu = &vm->vcpus[id];
	void *run;
	int err;

	vcpu->vm = vm;
	vcpu->id = id;
	vcpu->ctl_gpa = GUEST_VCPUS + (uint64_t)id * GUEST_VCPU_SIZE;
	vcpu->ctl = vm_system_ptr(vm, vcpu->ctl_gpa);
	vcpu->fd = kvm_ioctl(vm->fd, KVM_CREATE_VCPU, id);
	if (vcpu->fd < 0)
		return vcpu->fd;

	run = mmap(NULL, vm->run_size, PROT_READ | PROT_WRITE, MAP_SHARED,
		   vcpu->fd, 0);
	if (run == MAP_FAILED)
		return fail_errno(errno, "cannot map vCPU %u", id);
	vcpu->run = run;

	if (vm->rings) {
		err = dirty_ring_map(vcpu);
		if (err)
			return err;
	}
	err = arch_vcpu_init(vcpu);
	if (err)
		return err;
	return create_thread(vcpu);
}

void vcpu_destroy(struct vcpu *vcpu)
{
	if (vcpu->has_thread) {
		pthread_mutex_lock(&vcpu->lock);
		vcpu->quit = true;
		__atomic_store_n(&vcpu->run->immediate_exit, 1,
				 __ATOMIC_RELAXED);
		if (vcpu->busy)
			vcpu_kick(vcpu);
		pthread_cond_broadcast(&vcpu->changed);
		pthread_mutex_unlock(&vcpu->lock);
		pthread_join(vcpu->thread, NULL);
	}
	if (vcpu->run)
		munmap(vcpu->run, vcpu->vm->run_size);
	if (vcpu->fd >= 0)
		close(vcpu->fd);
}

void vcpu_resume(struct vcpu *vcpu)
{
	pthread_mutex_lock(&vcpu->lock);
	vcpu->busy = true;
	pthread_cond_broadcast(&vcpu->changed);
	pthread_mutex_unlock(&vcpu->lock);
}

void vcpu_start(struct vcpu *vcpu, const struct guest_cmd *cmd)
{
	struct guest_ctl *ctl = vcpu->ctl;

	memset(ctl, 0, sizeof(*ctl));
	ctl->cmd = *cmd;
	ctl->cmd.page_size = cmd->page_size ?: host_page_size();
	ctl->cmd.step = cmd->step ?: 1;
	vcpu_resume(vcpu);
}

void vcpu_stop(struct vcpu *vcpu)
{
	__atomic_store_n(&vcpu->ctl->stop, 1, __ATOMIC_RELEASE);
}

void vcpu_kick(struct vcpu *vcpu)
{
	pthread_kill(vcpu->thread, SIGKICK);
}

bool vcpu_is_busy(struct vcpu *vcpu)
{
	bool busy;

	pthread_mutex_lock(&vcpu->lock);
	busy = vcpu->busy;
	pthread_mutex_unlock(&vcpu->lock);
	return busy;
}

int vcpu_wait(struct vcpu *vcpu)
{
	int err;

	pthread_mutex_lock(&vcpu->lock);
	while (vcpu->busy)
		pthread_cond_wait(&vcpu->changed, &vcpu->lock);
	err = vcpu->err;
	pthread_mutex_unlock(&vcpu->lock);
	watchdog_feed();
	return err;
}

int vcpu_run(struct vcpu *vcpu, const struct guest_cmd *cmd)
{
	vcpu_start(vcpu, cmd);
	return vcpu_wait(vcpu);
}

int vcpu_load(struct vcpu *vcpu, uint64_t gpa, uint64_t *value)
{
	struct guest_cmd cmd = { .work = WORK_LOAD, .gpa = gpa };
	int err = vcpu_run(vcpu, &cmd);

	*value = vcpu->ctl->result.value;
	return err;
}

int vcpu_store(struct vcpu *vcpu, uint64_t gpa, uint64_t value)
{
	struct guest_cmd cmd = { .work = WORK_STORE,
				 .gpa = gpa,
				 .arg = { value } };

	return vcpu_run(vcpu, &cmd);
}

uint64_t vcpu_progress(const struct vcpu *vcpu)
{
	return __atomic_load_n(&vcpu->ctl->result.accesses, __ATOMIC_ACQUIRE);
}
