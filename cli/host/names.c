// SPDX-License-Identifier: GPL-2.0-only
/*
 * What each VM is called. That is on its VMM's command line, which a stuck VMM
 * does not give up. So the command line is the last resort, and is read once.
 */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/host/files.h"
#include "cli/host/names.h"
#include "cli/host/peek.h"
#include "cli/host/vmm.h"
#include "cli/util/json.h"
#include "cli/util/text.h"
#include "lib/vm_process.h"

#define SAVED_DIR "/run/unstall-metrics"
#define SAVED_NAMES SAVED_DIR "/names.json"

struct process {
	char *key; /* "PID-STARTED" */
	char *name; /* escaped; NULL until it is known */
	const char *vmm;
	unsigned int proxmox_id;
	struct peek cmdline;
	bool wanted;
};

static struct process *processes;
static size_t nr_processes;

/* By key, what an earlier run left. */
static json_t *saved_names(void)
{
	static json_t *saved;

	if (!saved) {
		AUTO_FREE char *text = host_read(SAVED_NAMES);

		saved = json_loads(text ?: "", 0, NULL);
		if (!saved)
			saved = json_object();
	}
	return saved;
}

static bool name_from_earlier_run(struct process *process)
{
	json_t *saved = json_object_get(saved_names(), process->key);
	const char *name = json_get_text(saved, "name");

	if (!name)
		return false;
	process->name = text_escape(name);
	process->vmm = vmm_kind_named(json_get_text(saved, "vmm"));
	process->proxmox_id =
		json_integer_value(json_object_get(saved, "proxmox_id"));
	return true;
}

/* libvirt leaves each QEMU holding the lock on its NAME.pid. */
static bool name_from_libvirt(struct process *process, pid_t pid)
{
	DIR *fds = host_opendir("/proc/%d/fd", pid);
	struct dirent *entry;

	if (!fds)
		return false;
	while (!process->name && (entry = readdir(fds))) {
		char path[PATH_MAX] = "";

		if (readlinkat(dirfd(fds), entry->d_name, path,
			       sizeof(path) - 1) < 0 ||
		    !strstr(path, "/libvirt/qemu/") ||
		    !text_ends_with(path, ".pid"))
			continue;
		*strrchr(path, '.') = '\0';
		process->name = text_escape(basename(path));
		process->vmm = "libvirt";
	}
	closedir(fds);
	return process->name;
}

static int name_from_cmdline(struct process *process, pid_t pid)
{
	struct peek *cmdline = &process->cmdline;
	int err = peek_file(cmdline, pid, "cmdline");
	AUTO_FREE char *name = NULL;

	if (err)
		return err;
	name = vmm_vm_name(cmdline->text, cmdline->size);
	process->vmm = vmm_kind(cmdline->text, cmdline->size);
	process->proxmox_id = vmm_proxmox_id(cmdline->text, cmdline->size);
	/* These two come in crowds, and need not be given a name. */
	if (!name && process->vmm && !vmm_is_qemu(process->vmm))
		name = xasprintf("%s-%d", process->vmm, pid);
	if (!name)
		name = xstrdup(basename(cmdline->text));
	name[strnlen(name, VM_NAME_SIZE - 1)] = '\0';
	process->name = text_escape(name);
	peek_stop(cmdline);
	return 0;
}

static int find_name(struct process *process, pid_t pid)
{
	if (process->name || name_from_earlier_run(process) ||
	    name_from_libvirt(process, pid))
		return 0;
	return name_from_cmdline(process, pid);
}

static struct process *get_process(const struct vm *vm)
{
	AUTO_FREE char *key =
		xasprintf("%d-%ju", vm->pid, (uintmax_t)vm->started);

	for (size_t i = 0; i < nr_processes; i++)
		if (!strcmp(processes[i].key, key))
			return &processes[i];

	processes = xgrow(processes, nr_processes, sizeof(*processes));
	processes[nr_processes] = (struct process){ .key = xstrdup(key) };
	return &processes[nr_processes++];
}

int names_look_up(struct vm *vm)
{
	struct process *process = get_process(vm);
	int err = find_name(process, vm->pid);

	process->wanted = true;
	if (err)
		return err;
	vm->name = xstrdup(process->name);
	vm->vmm = process->vmm;
	vm->proxmox_id = process->proxmox_id;
	return 0;
}

void names_prune(void)
{
	size_t kept = 0;

	for (size_t i = 0; i < nr_processes; i++) {
		struct process *process = &processes[i];

		if (process->wanted) {
			process->wanted = false;
			processes[kept++] = *process;
			continue;
		}
		peek_stop(&process->cmdline);
		free(process->name);
		free(process->key);
	}
	nr_processes = kept;
}

int names_save(void)
{
	AUTO_FREE char *directory = host_path(SAVED_DIR);
	AUTO_FREE char *path = host_path(SAVED_NAMES);
	json_auto_t *names = json_object();

	for (size_t i = 0; i < nr_processes; i++)
		if (processes[i].name)
			json_object_set_new(
				names, processes[i].key,
				json_pack("{ss ss? sI}", "name",
					  processes[i].name, "vmm",
					  processes[i].vmm, "proxmox_id",
					  (json_int_t)processes[i].proxmox_id));
	if (json_equal(names, saved_names()))
		return 0;

	/* With hidepid, other users are not meant to know the names. */
	mkdir(directory, 0700);
	if (access(directory, W_OK))
		return 0;
	return json_write(names, path, SIZE_MAX);
}
