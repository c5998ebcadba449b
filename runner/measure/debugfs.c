// SPDX-License-Identifier: GPL-2.0-only
#include "runner/measure/debugfs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runner/host/knob.h"

#define CHECKER "stage2_check"
#define POLL_US 1000
#define TIMEOUT_NS (30 * NSEC_PER_SEC)

struct path {
	char text[128];
};

static struct path debugfs_path(const struct vm *vm, const char *file)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "/sys/kernel/debug/kvm/%d-%d/%s",
		 vm->creator, vm->fd, file);
	return path;
}

int debugfs_read(const struct vm *vm, const char *file, char *text, size_t size)
{
	return knob_read(debugfs_path(vm, file).text, text, size);
}

int debugfs_read_field(const struct vm *vm, const char *file, const char *key,
		       uint64_t *value)
{
	return knob_read_field(debugfs_path(vm, file).text, key, value);
}

int debugfs_write(const struct vm *vm, const char *file, const char *fmt, ...)
{
	char text[128];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	return knob_write(debugfs_path(vm, file).text, text);
}

int debugfs_destroy_vm(struct vm *vm)
{
	uint64_t deadline_ns = now_ns() + TIMEOUT_NS;
	struct path folder = debugfs_path(vm, "");

	vm_destroy(vm);
	while (!access(folder.text, F_OK)) {
		if (now_ns() > deadline_ns)
			return fail(ETIMEDOUT, "%s outlives its VM",
				    folder.text);
		usleep(POLL_US);
	}
	return 0;
}

int checker_sweep(const struct vm *vm, struct checker_counts *counts)
{
	int err = debugfs_write(vm, CHECKER, "1");

	if (err)
		return err;
	err = debugfs_read_field(vm, CHECKER, "checked", &counts->checked);
	if (err)
		return err;
	err = debugfs_read_field(vm, CHECKER, "skipped", &counts->skipped);
	if (err)
		return err;
	return debugfs_read_field(vm, CHECKER, "violations",
				  &counts->violations);
}

bool checker_covers(const struct vm *vm)
{
	struct checker_counts counts;

	return !checker_sweep(vm, &counts) &&
	       (counts.checked || counts.skipped);
}

bool hook_exists(const struct vm *vm, const char *hook)
{
	char state[32];

	return debugfs_read(vm, hook, state, sizeof(state)) == 0;
}

bool hook_reads(const struct vm *vm, const char *hook, const char *state)
{
	char text[32];

	return !debugfs_read(vm, hook, text, sizeof(text)) &&
	       !strcmp(text, state);
}

int hook_arm(const struct vm *vm, const char *hook, uint64_t gpa)
{
	int err = debugfs_write(vm, hook, "%" PRIu64, gpa / host_page_size());

	if (err)
		return fail_errno(-err, "cannot arm %s", hook);
	return 0;
}

int hook_release(const struct vm *vm, const char *hook)
{
	int err = debugfs_write(vm, hook, "release");

	if (err)
		return fail_errno(-err, "cannot release %s", hook);
	return 0;
}

int hook_wait_until_held(const struct vm *vm, const char *hook)
{
	uint64_t deadline = now_ns() + TIMEOUT_NS;
	char state[16];

	do {
		int err = debugfs_read(vm, hook, state, sizeof(state));

		if (err)
			return fail_errno(-err, "cannot read %s", hook);
		if (!strcmp(state, "held"))
			return 0;
		usleep(POLL_US);
	} while (now_ns() < deadline);
	return fail(ETIMEDOUT, "%s stays %s", hook, state);
}
