/* SPDX-License-Identifier: GPL-2.0-only */
/* Debian's QEMU with a Linux guest: its monitor, and the agent in the guest. */
#ifndef WORKLOADS_DRIVER_QEMU_H
#define WORKLOADS_DRIVER_QEMU_H

#include "workloads/driver/child.h"

/* Where the rest of a large x86 guest's RAM moves to 4 GiB. */
#define LOW_RAM (2 * GIB)

enum ram {
	RAM_ANON,
	RAM_THP,
	RAM_MEMFD,
	RAM_HUGETLB, /* shared, from the host's pool */
	RAM_SHARED_FILE,
	RAM_PRIVATE_FILE
};

struct qemu_config {
	uint64_t size, vcpus;
	enum ram ram;
	bool prealloc, mergeable, balloon, in_cgroup;
	bool incoming; /* it boots nothing, and stays paused */
	int stream_fd; /* one that it inherits, or 0 */
	int ram_fd; /* likewise: the file behind RAM */
};

struct qemu {
	struct child child;
	struct lines monitor, console;
	int to_monitor, to_console, idle_ends[2];
	bool migrated, migration_failed;
	const char *reply; /* the monitor's last, until the next call */
	char said[32768]; /* what the guest printed for its last command */
};

/* Returns once the guest has booted. Destroy *@qemup even after a failure. */
int qemu_start(struct qemu **qemup, const struct qemu_config *config);
/* Takes NULL. */
void qemu_destroy(struct qemu *qemu);

/* A QMP command. @arguments are the members of a JSON object, with ' for ". */
int qemu_command(struct qemu *qemu, const char *name, const char *arguments,
		 ...) PRINTF_LIKE(3, 4);
int qemu_set_running(struct qemu *qemu, bool running);
int qemu_enable(struct qemu *qemu, const char *capability);
/* The first number of that name in the reply, or NAN. */
double qemu_reply_number(const struct qemu *qemu, const char *name);

/* Quietly returns -EAGAIN if it is still going on. */
int qemu_poll_migration(struct qemu *qemu, int timeout_ms);
int qemu_await_migration(struct qemu *qemu);
/* A whole migration, to or from a file that QEMU has inherited. */
int qemu_save(struct qemu *qemu, int fd);
int qemu_load(struct qemu *qemu, int fd);

/* Where guest RAM starts in QEMU's address space. x86 only. */
int qemu_find_ram(struct qemu *qemu, char **ram);

/* A command of workloads/agent/main.c. */
int guest_command(struct qemu *qemu, const char *fmt, ...) PRINTF_LIKE(2, 3);

#endif
