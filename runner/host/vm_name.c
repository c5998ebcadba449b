// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/vm_name.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MAX_CMDLINE (256 << 10)

struct request {
	pid_t pid;
	char name[VM_NAME_SIZE];
	char cmdline[MAX_CMDLINE + 2]; /* cmdline_vm_name() needs two NULs */
};

static void *read_cmdline(void *arg)
{
	struct request *request = arg;
	char path[32];
	size_t size;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/cmdline", request->pid);
	file = fopen(path, "re");
	if (!file)
		return NULL;
	size = fread(request->cmdline, 1, MAX_CMDLINE, file);
	fclose(file);
	cmdline_vm_name(request->cmdline, size, request->name);
	return NULL;
}

/*
 * Reading a command line waits for the VMM's mmap lock, for ever if the VMM is
 * stuck. The thread and its request are then left to end with the process.
 */
void vm_name_read(pid_t pid, char name[static VM_NAME_SIZE])
{
	struct request *request = calloc(1, sizeof(*request));
	struct timespec deadline;
	pthread_t thread;

	if (!request)
		return;
	request->pid = pid;
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec++;
	if (!pthread_create(&thread, NULL, read_cmdline, request) &&
	    pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline))
		return;
	if (*request->name)
		memcpy(name, request->name, VM_NAME_SIZE);
	free(request);
}
