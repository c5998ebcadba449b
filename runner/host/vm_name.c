// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/vm_name.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct request {
	pid_t pid;
	char name[VM_NAME_SIZE];
};

/* What follows @prefix in @text, or all of @text. */
static const char *skip(const char *text, const char *prefix)
{
	size_t len = strlen(prefix);

	return strncmp(text, prefix, len) ? text : text + len;
}

/* "-name guest=web,debug-threads=on", "--name=web", or Firecracker's "--id". */
static void *read_cmdline(void *arg)
{
	struct request *request = arg;
	bool name_is_next = false;
	char path[32], *word = NULL;
	size_t size = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/cmdline", request->pid);
	file = fopen(path, "re");
	if (!file)
		return NULL;
	while (getdelim(&word, &size, '\0', file) > 0) {
		const char *value = skip(skip(word, "--name="), "guest=");

		if (name_is_next || value != word)
			snprintf(request->name, sizeof(request->name), "%.*s",
				 (int)strcspn(value, ","), value);
		name_is_next = !strcmp(word, "-name") ||
			       !strcmp(word, "--name") || !strcmp(word, "--id");
	}
	free(word);
	fclose(file);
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
