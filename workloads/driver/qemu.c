// SPDX-License-Identifier: GPL-2.0-only
#include "workloads/driver/qemu.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if defined(__x86_64__)
#define MACHINE "q35,max-ram-below-4g=2G -bios qboot.rom"
#define CONSOLE "ttyS0"
#elif defined(__aarch64__)
#define MACHINE "virt,gic-version=host"
#define CONSOLE "ttyAMA0"
#else
/*
 * Asks for no Spectre mitigation, which not every host has. With XICS outside the
 * kernel, an emulated host never delivers the console's interrupt.
 */
#define MACHINE                                                            \
	"pseries,x-vof=on,cap-cfpc=broken,cap-sbbc=broken,cap-ibs=broken," \
	"cap-ccf-assist=off,ic-mode=xive,kernel-irqchip=off"
#define CONSOLE "hvc0"
#endif

/*
 * Through I/O ports. The emulator leaves the type of a guest's last exception in
 * EXITINTINFO, so KVM takes an MMIO access that follows one for part of its
 * delivery, and stops the guest.
 */
#define BALLOON "virtio-balloon-pci,disable-modern=on"

/* A host may lack sockets, so the monitor and the console are on pipes. */
enum {
	TO_MONITOR,
	FROM_MONITOR,
	TO_CONSOLE,
	FROM_CONSOLE,
	NR_PIPES
};

static const char *on_off(bool on)
{
	return on ? "on" : "off";
}

static void describe_backend(char *text, size_t size,
			     const struct qemu_config *config)
{
	switch (config->ram) {
	case RAM_ANON:
	case RAM_THP:
		snprintf(text, size, "ram");
		break;
	case RAM_MEMFD:
		snprintf(text, size, "memfd");
		break;
	case RAM_HUGETLB:
		snprintf(text, size, "memfd,hugetlb=on");
		break;
	case RAM_SHARED_FILE:
		snprintf(text, size, "file,mem-path=/proc/self/fd/%d,share=on",
			 config->ram_fd);
		break;
	case RAM_PRIVATE_FILE:
		snprintf(text, size,
			 "file,mem-path=/proc/self/fd/%d,share=off,"
			 "readonly=on,rom=off",
			 config->ram_fd);
		break;
	}
}

static int launch(struct qemu *qemu, const struct qemu_config *config,
		  int pipes[NR_PIPES][2])
{
	struct child_setup setup = {
		.input = pipes[TO_MONITOR][0],
		.output = pipes[FROM_MONITOR][1],
		.errors = STDERR_FILENO,
		.extra = { pipes[TO_CONSOLE][0], pipes[FROM_CONSOLE][1],
			   config->stream_fd, config->ram_fd },
		.in_cgroup = config->in_cgroup,
		.no_thp = config->ram != RAM_THP,
	};
	char backend[128], line[1024];

	describe_backend(backend, sizeof(backend), config);
	snprintf(line, sizeof(line),
		 "./ld.so --library-path lib ./qemu -L firmware -accel kvm "
		 "-nodefaults -no-user-config -no-reboot -display none "
		 "-machine " MACHINE " -machine memory-backend=ram "
		 "-cpu host -smp %" PRIu64 " -m %" PRIu64 "B "
		 "-object memory-backend-%s,id=ram,size=%" PRIu64
		 ",prealloc=%s,merge=%s -qmp stdio -serial chardev:console "
		 "-chardev file,id=console,input-path=/proc/self/fd/%d,"
		 "path=/proc/self/fd/%d -kernel kernel -initrd initrd "
		 "-append 'console=" CONSOLE " quiet panic=-1 oops=panic "
		 "transparent_hugepage=never cryptomgr.notests'%s%s",
		 config->vcpus, config->size, backend, config->size,
		 on_off(config->prealloc), on_off(config->mergeable),
		 setup.extra[0], setup.extra[1],
		 config->balloon ? " -device " BALLOON : "",
		 config->incoming ? " -S -incoming defer" : "");
	return child_start(&qemu->child, line, &setup);
}

/* One deadline covers a whole answer, since a hung guest may keep printing. */
static uint64_t deadline_in(int timeout_ms)
{
	return now_ns() + timeout_ms * NSEC_PER_MSEC;
}

static int read_line(struct lines *lines, char **line, uint64_t deadline,
		     const char *who)
{
	int err = lines_read(lines, line, deadline);

	if (err == -EAGAIN)
		return fail(ETIMEDOUT, "%s does not answer", who);
	if (err)
		return fail(-err, "QEMU has ended");
	return 0;
}

static void note_event(struct qemu *qemu, const char *line)
{
	if (!strstr(line, "\"event\": \"MIGRATION\""))
		return;
	qemu->migrated = strstr(line, "\"completed\"");
	qemu->migration_failed = strstr(line, "\"failed\"");
}

int qemu_command(struct qemu *qemu, const char *name, const char *arguments,
		 ...)
{
	uint64_t deadline = deadline_in(PATIENCE_MS);
	char members[512], *line;
	va_list args;
	int err;

	va_start(args, arguments);
	vsnprintf(members, sizeof(members), arguments, args);
	va_end(args);
	dprintf(qemu->to_monitor, "{'execute': '%s', 'arguments': {%s}}\n",
		name, members);

	while (!(err = read_line(&qemu->monitor, &line, deadline, "QEMU"))) {
		qemu->reply = line;
		if (!strncmp(line, "{\"return\"", 9))
			break;
		if (!strncmp(line, "{\"error\"", 8))
			return fail(EIO, "QEMU refuses %s: %s", name, line);
		note_event(qemu, line);
	}
	return err;
}

int qemu_set_running(struct qemu *qemu, bool running)
{
	return qemu_command(qemu, running ? "cont" : "stop", " ");
}

int qemu_enable(struct qemu *qemu, const char *capability)
{
	return qemu_command(
		qemu, "migrate-set-capabilities",
		"'capabilities': [{'capability': '%s', 'state': true}]",
		capability);
}

double qemu_reply_number(const struct qemu *qemu, const char *name)
{
	const char *member;
	char key[64];
	int len;

	len = snprintf(key, sizeof(key), "\"%s\": ", name);
	member = strstr(qemu->reply, key);
	return member ? strtod(member + len, NULL) : NAN;
}

int qemu_poll_migration(struct qemu *qemu, int timeout_ms)
{
	uint64_t deadline = deadline_in(timeout_ms);
	char *line;
	int err;

	while (!qemu->migrated && !qemu->migration_failed) {
		err = lines_read(&qemu->monitor, &line, deadline);
		if (err == -EAGAIN)
			return err;
		if (err)
			return fail(-err, "QEMU has ended");
		note_event(qemu, line);
	}
	if (qemu->migration_failed) {
		err = qemu_command(qemu, "query-migrate", " ");
		if (err)
			return err;
		return fail(EIO, "the migration failed: %s", qemu->reply);
	}
	qemu->migrated = false;
	return 0;
}

int qemu_await_migration(struct qemu *qemu)
{
	int err = qemu_poll_migration(qemu, PATIENCE_MS);

	if (err == -EAGAIN)
		return fail(ETIMEDOUT, "the migration does not end");
	return err;
}

static int migrate_file(struct qemu *qemu, const char *command, int fd)
{
	int err;

	err = qemu_command(qemu, command, "'uri': 'file:/proc/self/fd/%d'", fd);
	if (err)
		return err;
	return qemu_await_migration(qemu);
}

int qemu_save(struct qemu *qemu, int fd)
{
	return migrate_file(qemu, "migrate", fd);
}

int qemu_load(struct qemu *qemu, int fd)
{
	return migrate_file(qemu, "migrate-incoming", fd);
}

int qemu_find_ram(struct qemu *qemu, char **ram)
{
	int err = qemu_command(qemu, "human-monitor-command",
			       "'command-line': 'gpa2hva 0'");
	const char *address;

	if (err)
		return err;
	address = strstr(qemu->reply, " is 0x");
	if (!address)
		return fail(EIO, "cannot find guest RAM: %s", qemu->reply);
	*ram = (char *)strtoul(address + strlen(" is "), NULL, 16);
	return 0;
}

static int await_guest(struct qemu *qemu, const char *what)
{
	uint64_t deadline = deadline_in(PATIENCE_MS);
	size_t len = 0;
	char *line;
	int err;

	*qemu->said = '\0';
	while (!(err = read_line(&qemu->console, &line, deadline,
				 "the guest"))) {
		if (!strcmp(line, "@ok"))
			return 0;
		if (!strcmp(line, "@fail")) {
			err = -EIO;
			break;
		}
		if (*line && len + strlen(line) + 1 < sizeof(qemu->said))
			len += sprintf(qemu->said + len, "%s\n", line);
	}
	for (char *rest = qemu->said; (line = strsep(&rest, "\n")) && *line;)
		fail(EIO, "guest: %s", line);
	fail(EIO, "the guest failed at: %s", what);
	return err;
}

int guest_command(struct qemu *qemu, const char *fmt, ...)
{
	char line[512];
	va_list args;

	va_start(args, fmt);
	vsnprintf(line, sizeof(line), fmt, args);
	va_end(args);
	dprintf(qemu->to_console, "%s\n", line);
	return await_guest(qemu, line);
}

int qemu_start(struct qemu **qemup, const struct qemu_config *config)
{
	struct qemu *qemu = calloc(1, sizeof(*qemu));
	int pipes[NR_PIPES][2], err = 0;

	*qemup = qemu;
	if (!qemu)
		return fail_errno(ENOMEM, "cannot start QEMU");
	memset(pipes, -1, sizeof(pipes));
	for (int i = 0; !err && i < NR_PIPES; i++) {
		if (pipe2(pipes[i], O_CLOEXEC))
			err = fail_errno(errno, "cannot make a pipe");
	}
	if (!err)
		err = launch(qemu, config, pipes);

	qemu->to_monitor = pipes[TO_MONITOR][1];
	qemu->to_console = pipes[TO_CONSOLE][1];
	qemu->monitor.fd = pipes[FROM_MONITOR][0];
	qemu->console.fd = pipes[FROM_CONSOLE][0];
	/* Open at both ends, so that a write cannot fail once QEMU has gone. */
	qemu->idle_ends[0] = pipes[TO_MONITOR][0];
	qemu->idle_ends[1] = pipes[TO_CONSOLE][0];
	close(pipes[FROM_MONITOR][1]);
	close(pipes[FROM_CONSOLE][1]);

	if (err)
		return err;
	err = qemu_command(qemu, "qmp_capabilities", " ");
	if (err)
		return err;
	err = qemu_enable(qemu, "events");
	if (err)
		return err;
	if (config->incoming)
		return 0;
	return await_guest(qemu, "boot");
}

void qemu_destroy(struct qemu *qemu)
{
	if (!qemu)
		return;
	child_kill(&qemu->child);
	close(qemu->to_monitor);
	close(qemu->to_console);
	close(qemu->monitor.fd);
	close(qemu->console.fd);
	close(qemu->idle_ends[0]);
	close(qemu->idle_ends[1]);
	free(qemu);
}
