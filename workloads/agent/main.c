// SPDX-License-Identifier: GPL-2.0-only
/*
 * Process 1 of a workload's guest. It reads a command a line from the console,
 * and ends its answer to each, and to the boot, with "@ok" or "@fail".
 */
#include "workloads/agent/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

#include "runner/host/knob.h"

#define MAX_WORDS 64

void *map_memory(uint64_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (memory != MAP_FAILED)
		return memory;
	fail_errno(errno, "cannot map memory in the guest");
	return NULL;
}

static int check_kernel(char **args)
{
	uint64_t taint = 0;
	int err = knob_read_u64("/proc/sys/kernel/tainted", &taint);

	(void)args;
	if (err)
		return fail_errno(-err, "cannot read the guest's taint");
	if (taint)
		return fail(EIO, "the guest's kernel is tainted");
	return 0;
}

static const struct command {
	const char *name;
	int (*run)(char **args);
	int min_args;
} commands[] = {
	{ "run", program_run, 1 },
	{ "start", program_start, 1 },
	{ "stop", program_stop, 0 },
	{ "await-port", program_await_port, 1 },
	{ "await-workers", workers_await, 2 },
	{ "await-check", workers_await_check, 0 },
	{ "await-pass", workers_await_pass, 0 },
	{ "damage-workers", workers_damage, 0 },
	{ "probe-start", probe_start, 0 },
	{ "probe-pause", probe_pause, 0 },
	{ "probe-stop", probe_stop, 0 },
	{ "ledger-fill", ledger_fill, 1 },
	{ "ledger-start", ledger_start, 1 },
	{ "ledger-damage", ledger_damage, 0 },
	{ "ledger-verify", ledger_verify, 0 },
	{ "check-kernel", check_kernel, 0 },
};

static int run_line(char *line)
{
	char *words[MAX_WORDS + 1] = {};
	int nr = 0;

	for (char *word = strtok(line, " \n"); word && nr < MAX_WORDS;
	     word = strtok(NULL, " \n"))
		words[nr++] = word;
	for (size_t i = 0; nr && i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(words[0], commands[i].name) &&
		    nr > commands[i].min_args)
			return commands[i].run(words + 1);
	}
	return fail(EINVAL, "the guest does not know '%s'", line);
}

static int mount_at(const char *path, const char *type)
{
	mkdir(path, 0755);
	if (mount(type, path, type, 0, NULL))
		return fail_errno(errno, "cannot mount %s", path);
	return 0;
}

static int start_loopback(void)
{
	struct ifreq req = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int err = 0, fd = socket(AF_INET, SOCK_DGRAM, 0);

	if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &req))
		err = fail_errno(errno, "cannot start the guest's loopback");
	close(fd);
	return err;
}

static int load_modules(void)
{
	glob_t found;
	int err = 0;

	if (glob("/modules/*", 0, NULL, &found))
		return 0;
	for (char **path = found.gl_pathv; !err && *path; path++) {
		int fd = open(*path, O_RDONLY | O_CLOEXEC);

		if (fd < 0 || syscall(SYS_finit_module, fd, "", 0))
			err = fail_errno(errno, "cannot load %s", *path);
		close(fd);
	}
	globfree(&found);
	return err;
}

static int silence_console(void)
{
	struct termios mode;

	if (tcgetattr(STDIN_FILENO, &mode))
		return fail_errno(errno, "the guest has no console");
	mode.c_lflag &= ~ECHO;
	tcsetattr(STDIN_FILENO, TCSANOW, &mode);
	return 0;
}

static int boot(void)
{
	static const struct {
		const char *path, *type;
	} mounts[] = {
		{ "/dev", "devtmpfs" },
		{ "/proc", "proc" },
		{ "/sys", "sysfs" },
		{ "/dev/shm", "tmpfs" },
	};
	int err;

	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++) {
		err = mount_at(mounts[i].path, mounts[i].type);
		if (err)
			return err;
	}
	err = silence_console();
	if (err)
		return err;
	err = start_loopback();
	if (err)
		return err;
	return load_modules();
}

static void answer(int err)
{
	puts(err ? "\n@fail" : "\n@ok");
	fflush(stdout);
}

int main(void)
{
	char line[1024];

	if (getpid() != 1) {
		misuse("this program runs only as the init of a workload's guest");
		return STATUS_MISUSE;
	}
	answer(boot());
	while (fgets(line, sizeof(line), stdin))
		answer(run_line(line));
	return STATUS_FAILED;
}
