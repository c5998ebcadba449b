// SPDX-License-Identifier: GPL-2.0-only
/* Finds the running VMs and their processes, without talking to any. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/host/files.h"
#include "cli/host/names.h"
#include "cli/host/vmm.h"
#include "cli/host/vms.h"
#include "cli/util/text.h"
#include "lib/vm_process.h"

const char *stat_field(const char *stat, int number)
{
	const char *field;

	if (!stat)
		return NULL;
	/* The name, in brackets, may hold anything. */
	field = text_after(strrchr(stat, ')'), ") ");
	for (int i = STAT_STATE_FIELD; field && i < number; i++)
		field = text_after(strchr(field, ' '), " ");
	return field;
}

bool stat_parse_started(const char *stat, uint64_t *started)
{
	const char *state = stat_field(stat, STAT_STATE_FIELD);

	if (!state || *state == 'Z' || *state == 'X')
		return false;
	return text_number(stat_field(stat, STAT_STARTTIME_FIELD), 10, started);
}

static bool read_started(pid_t pid, uint64_t *started)
{
	AUTO_FREE char *stat = host_read("/proc/%d/stat", pid);

	return stat_parse_started(stat, started);
}

/* Returns 0 unless @text starts with a pid that @separator follows. */
static pid_t parse_pid(const char *text, char separator)
{
	uint64_t pid;
	const char *end = text_number(text, 10, &pid);

	if (!end || *end != separator || pid > INT_MAX)
		return 0;
	return pid;
}

/* Returns 1, 0 or -errno. */
static int holds_vm(pid_t pid, const char *likely_fd)
{
	DIR *fds = host_opendir("/proc/%d/fd", pid);
	int ret;

	if (!fds)
		return -errno;
	ret = fds_hold_vm(fds, likely_fd);
	closedir(fds);
	return ret;
}

/* For a VM whose own name is not known. */
static char *name_from_id(const struct vm *vm)
{
	return xasprintf("(kvm/%s)", vm->id);
}

/* Fills in what the process tells. Returns false if it has gone. */
static bool describe(struct vm *vm, pid_t pid)
{
	/* Read this first, so that vm_alive() notices a later reuse of the pid. */
	if (!read_started(pid, &vm->started))
		return false;
	vm->pid = pid;
	vm->name_err = names_look_up(vm);
	if (vm->name_err)
		vm->name = name_from_id(vm);
	return true;
}

/* Returns 0 if the thread has gone. */
static pid_t process_of(pid_t tid)
{
	AUTO_FREE char *status = host_read("/proc/%d/status", tid);

	if (!status)
		return 0;
	return parse_pid(text_after(strstr(status, "\nTgid:\t"), "\nTgid:\t"),
			 '\n');
}

/* The thread's id may have been reused, so check that its process has a VM. */
static bool describe_by_thread(struct vm *vm, pid_t tid)
{
	const char *fd = strchr(vm->id, '-') + 1;
	pid_t pid;

	if (!tid)
		return false;
	pid = process_of(tid);
	if (!pid || holds_vm(pid, fd) <= 0)
		return false;
	return describe(vm, pid);
}

static void add(struct vm_list *list, const struct vm *vm)
{
	list->vms = xgrow(list->vms, list->nr, sizeof(*vm));
	list->vms[list->nr++] = *vm;
}

static void add_folder(struct vm_list *list, const struct dirent *entry)
{
	pid_t creator = parse_pid(entry->d_name, '-');
	struct vm vm = { .folder = entry->d_ino };

	if (!creator || entry->d_name[strspn(entry->d_name, "0123456789-")] ||
	    !memccpy(vm.id, entry->d_name, '\0', sizeof(vm.id)))
		return;

	/* The thread that made the VM need not have stayed. */
	if (!describe_by_thread(&vm, creator)) {
		AUTO_FREE char *vcpu =
			host_read(DEBUGFS_KVM "/%s/vcpu0/pid", vm.id);

		if (!describe_by_thread(&vm, parse_pid(vcpu, '\0')))
			vm.name = name_from_id(&vm);
	}
	add(list, &vm);
}

/* Of other users' processes we can only tell the usual VMMs. */
static bool looks_like_vmm(pid_t pid)
{
	AUTO_FREE char *comm = host_read("/proc/%d/comm", pid);

	return comm && vmm_has_comm(comm);
}

static void add_process(struct vm_list *list, const struct dirent *entry)
{
	pid_t pid = parse_pid(entry->d_name, '\0');
	struct vm vm = {};
	int held;

	if (!pid)
		return;
	held = holds_vm(pid, NULL);

	if (held == -EACCES || held == -EPERM) {
		list->complete = false;
		held = looks_like_vmm(pid);
	}
	snprintf(vm.id, sizeof(vm.id), "%d", pid);
	if (held > 0 && describe(&vm, pid))
		add(list, &vm);
}

void vm_list_read(struct vm_list *list)
{
	DIR *dir = host_opendir(DEBUGFS_KVM);
	struct dirent *entry;

	*list = (struct vm_list){ .complete = true };
	if (!dir) {
		list->no_debugfs = host_explain(DEBUGFS_KVM, errno);
		/* With hidepid, /proc does not list other users' processes at all. */
		list->complete = host_has("/proc/1");
		dir = host_opendir("/proc");
	}
	while (dir && (entry = readdir(dir))) {
		if (list->no_debugfs)
			add_process(list, entry);
		else
			add_folder(list, entry);
	}
	if (dir)
		closedir(dir);
	names_prune();
}

void vm_list_destroy(struct vm_list *list)
{
	for (size_t i = 0; i < list->nr; i++)
		free(list->vms[i].name);
	free(list->vms);
	free(list->no_debugfs);
}

bool vm_same(const struct vm *a, const struct vm *b)
{
	return a->pid == b->pid && a->started == b->started &&
	       a->folder == b->folder && !strcmp(a->id, b->id);
}

bool vm_alive(const struct vm *vm)
{
	uint64_t started;

	return read_started(vm->pid, &started) && started == vm->started;
}
