// SPDX-License-Identifier: GPL-2.0-only
/*
 * Process 1 of an emulated host: set the machine up, run each line of
 * /lab/commands, and report to lab/boot.
 *
 * Two of the four machines have a single serial port, on which the kernel may
 * cut into a write to the terminal at any byte.  It never cuts into one of its
 * own log records, so the reports travel as log records:
 *
 *	@lab start N
 *	@lab out N TEXT		TEXT as printf %b reads it
 *	@lab err N TEXT
 *	@lab status N STATUS OUT_BYTES ERR_BYTES
 *	@lab sync		lab/boot answers with a line: ACK
 *	@lab error TEXT		init cannot go on
 *	@lab verdict TAINT	last
 *
 * Output is sent once its command has ended, and the next command starts once
 * it has arrived, so the serial port takes no time from a measurement.
 */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/swap.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))

#define MAX_WORDS 256
#define RECORD_BYTES 200 /* escaped fourfold, this still fits a log record */
#define RECORDS_PER_SYNC 128 /* well within the log buffer */

#define ACK 'a'
#define STOP 's' /* lab/boot has run out of time */

#define OUT_FILE "/lab/out"
#define ERR_FILE "/lab/err"

static int kmsg = STDERR_FILENO;
static int child_events;
static bool stopping;

static void __attribute__((format(printf, 1, 2))) report(const char *fmt, ...)
{
	char text[4 * RECORD_BYTES + 64], record[sizeof(text) + 16];
	va_list args;
	int len;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	len = snprintf(record, sizeof(record), "<5>@lab %s\n", text);
	if (write(kmsg, record, len) != len)
		_exit(1); /* the kernel's panic is the only report left */
}

static void __attribute__((noreturn)) power_off(void)
{
	reboot(RB_POWER_OFF);
	for (;;)
		pause();
}

static void __attribute__((noreturn)) give_up(const char *what)
{
	report("error %s: %m", what);
	power_off();
}

static char read_console(void)
{
	char c;

	if (read(STDIN_FILENO, &c, 1) != 1)
		give_up("read the console");
	if (c == STOP)
		stopping = true;
	return c;
}

static void sync_with_boot(void)
{
	/* Nobody answers a host that was started from lab/boot --dry-run. */
	if (!access("/lab/unattended", F_OK))
		return;

	report("sync");
	while (read_console() != ACK)
		;
}

static int write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
	int ret;

	if (fd < 0)
		return -errno;
	ret = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return ret;
}

static int copy_file(const char *path, int to)
{
	int fd = open(path, O_RDONLY);
	char buf[4096];
	ssize_t len;
	int ret;

	if (fd < 0)
		return -errno;
	do {
		len = read(fd, buf, sizeof(buf));
	} while (len > 0 && write(to, buf, len) == len);
	ret = len ? -errno : 0;
	close(fd);
	return ret;
}

/* Setting the machine up */

static void mount_at(const char *source, const char *path, const char *type,
		     unsigned long flags, const char *options)
{
	mkdir(path, 0755);
	if (mount(source, path, type, flags, options))
		give_up(path);
}

static void mount_kernel_file_systems(void)
{
	static const struct {
		const char *type, *path;
	} mounts[] = {
		{ "proc", "/proc" },
		{ "sysfs", "/sys" },
		{ "tmpfs", "/tmp" },
		{ "tmpfs", "/run" },
		{ "tmpfs", "/dev/shm" },
		{ "devpts", "/dev/pts" },
		{ "hugetlbfs", "/dev/hugepages" },
		{ "debugfs", "/sys/kernel/debug" },
		{ "tracefs", "/sys/kernel/tracing" },
		{ "securityfs", "/sys/kernel/security" },
		{ "cgroup2", "/sys/fs/cgroup" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++) {
		const char *type = mounts[i].type, *path = mounts[i].path;

		/* If the kernel lacks one, the command that needs it will fail. */
		mkdir(path, 0755);
		if (mount(type, path, type, 0, NULL) && errno != ENODEV &&
		    errno != ENOENT)
			give_up(path);
	}
	write_file("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
}

/* A RAM disk reads as zeroes, so an image need hold only its metadata. */
static bool load_disk(const char *image, const char *disk)
{
	int fd;

	if (access(image, F_OK))
		return false;
	fd = open(disk, O_WRONLY);
	if (fd < 0 || copy_file(image, fd) || fsync(fd))
		give_up(disk);
	close(fd);
	return true;
}

/* Bochs's console takes no input, so there /lab/input names a terminal. */
static void open_input(void)
{
	int fd;

	if (access("/lab/input", F_OK))
		return;
	fd = open("/lab/input", O_RDWR | O_NOCTTY);
	if (fd < 0)
		_exit(1); /* the kernel's panic is the only report left */
	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
		dup2(fd, stream);
}

/* An echo could cut into a log record. */
static void silence_console(void)
{
	struct termios mode;

	if (tcgetattr(STDIN_FILENO, &mode))
		give_up("the console");
	mode.c_lflag &= ~ECHO;
	if (tcsetattr(STDIN_FILENO, TCSANOW, &mode))
		give_up("the console");
}

static void start_loopback(void)
{
	struct ifreq req = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	if (fd < 0)
		return;
	if (ioctl(fd, SIOCSIFFLAGS, &req))
		give_up("start the loopback interface");
	close(fd);
}

/*
 * Keep every task off CPU 0; lab/arch/x86_64.sh says why.  New tasks inherit
 * this, and kernel threads that are bound to a CPU refuse it.
 */
static void vacate_first_cpu(void)
{
	const struct dirent *entry;
	cpu_set_t cpus;
	DIR *proc;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		give_up("read the CPU affinity");
	CPU_CLR(0, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		give_up("leave CPU 0");

	proc = opendir("/proc");
	if (!proc)
		give_up("/proc");
	while ((entry = readdir(proc)))
		sched_setaffinity((pid_t)strtol(entry->d_name, NULL, 10),
				  sizeof(cpus), &cpus);
	closedir(proc);
}

static void set_up(void)
{
	sigset_t set;

	mount_at("devtmpfs", "/dev", "devtmpfs", 0, NULL);
	open_input();
	kmsg = open("/dev/kmsg", O_WRONLY | O_CLOEXEC);
	if (kmsg < 0) {
		kmsg = STDERR_FILENO;
		give_up("/dev/kmsg");
	}
	silence_console();
	mount_kernel_file_systems();
	if (symlink("/proc/self/fd", "/dev/fd") ||
	    symlink("fd/0", "/dev/stdin") || symlink("fd/1", "/dev/stdout") ||
	    symlink("fd/2", "/dev/stderr"))
		give_up("/dev/fd");
	start_loopback();
	if (!access("/lab/spare-cpu", F_OK))
		vacate_first_cpu();

	if (load_disk("/lab/swap", "/dev/ram0") && swapon("/dev/ram0", 0))
		give_up("swapon");
	if (load_disk("/lab/scratch", "/dev/ram1"))
		mount_at("/dev/ram1", "/scratch", "ext2", 0, NULL);
	if (!access("/lab/host-usr", F_OK))
		mount_at("usr", "/usr", "9p", MS_RDONLY,
			 "trans=virtio,cache=loose,msize=512000");

	setenv("PATH", "/bin:/usr/bin:/usr/sbin", 1);
	setenv("HOME", "/tmp", 1);

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigprocmask(SIG_BLOCK, &set, NULL);
	child_events = signalfd(-1, &set, SFD_CLOEXEC);
	if (child_events < 0)
		give_up("signalfd");
}

/* Built-in commands: each returns 0 or -errno */

static int builtin_cat(char **args, int out)
{
	return copy_file(args[0], out);
}

static int builtin_cd(char **args, int out __attribute__((unused)))
{
	return chdir(args[0]) ? -errno : 0;
}

static int builtin_mkdir(char **args, int out __attribute__((unused)))
{
	return mkdir(args[0], 0755) ? -errno : 0;
}

static int builtin_setenv(char **args, int out __attribute__((unused)))
{
	return setenv(args[0], args[1], 1) ? -errno : 0;
}

static int builtin_write(char **args, int out __attribute__((unused)))
{
	return write_file(args[0], args[1]);
}

static const struct builtin {
	const char *name;
	const char *usage;
	int nr_args;
	int (*run)(char **args, int out);
} builtins[] = {
	{ "cat", "FILE", 1, builtin_cat },
	{ "cd", "DIR", 1, builtin_cd },
	{ "mkdir", "DIR", 1, builtin_mkdir },
	{ "setenv", "NAME VALUE", 2, builtin_setenv },
	{ "write", "FILE VALUE", 2, builtin_write },
};

static int run_builtin(const struct builtin *builtin, int nr_args, char **args,
		       int out, int err)
{
	int ret;

	if (nr_args != builtin->nr_args) {
		dprintf(err, "usage: %s %s\n", builtin->name, builtin->usage);
		return 2;
	}
	ret = builtin->run(args, out);
	if (!ret)
		return 0;
	dprintf(err, "%s: %s: %s\n", builtin->name, args[0], strerror(-ret));
	return 1;
}

/* Running a command */

/*
 * Split @line in place at blanks outside '' and "".  Returns the number of
 * words, or -1 for an open quote or too many words.
 */
static int split(char *line, char **words)
{
	char *to = line;
	int nr = 0;

	while (*(line += strspn(line, " \t"))) {
		char quote = 0;

		if (nr == MAX_WORDS)
			return -1;
		words[nr++] = to;
		for (; *line && (quote || !isblank(*line)); line++) {
			if (*line == quote)
				quote = 0;
			else if (!quote && (*line == '\'' || *line == '"'))
				quote = *line;
			else
				*to++ = *line;
		}
		if (quote)
			return -1;
		if (*line)
			line++;
		*to++ = '\0';
	}
	words[nr] = NULL;
	return nr;
}

static void __attribute__((noreturn)) execute(char **words, int out, int err)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(out, STDOUT_FILENO);
	dup2(err, STDERR_FILENO);
	execvp(words[0], words);
	dprintf(STDERR_FILENO, "%s: %m\n", words[0]);
	_exit(127);
}

/* Returns the status as a shell would, or that of timeout(1) on STOP. */
static int wait_for(pid_t child)
{
	struct pollfd fds[] = {
		{ .fd = child_events, .events = POLLIN },
		{ .fd = STDIN_FILENO, .events = POLLIN },
	};
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	while (!stopping) {
		while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
			if (pid != child)
				continue;
			return WIFEXITED(status) ? WEXITSTATUS(status) :
						   128 + WTERMSIG(status);
		}
		poll(fds, ARRAY_SIZE(fds), -1);
		if (fds[0].revents &&
		    read(child_events, &info, sizeof(info)) < 0)
			give_up("wait for a command");
		if (fds[1].revents)
			read_console();
	}
	kill(-child, SIGKILL);
	return 124;
}

static int run_line(char *line, int out, int err)
{
	char *words[MAX_WORDS + 1];
	int nr = split(line, words);
	pid_t child;

	if (nr <= 0) {
		dprintf(err, "no command, an open quote or too many words\n");
		return 2;
	}
	for (size_t i = 0; i < ARRAY_SIZE(builtins); i++)
		if (!strcmp(words[0], builtins[i].name))
			return run_builtin(&builtins[i], nr - 1, words + 1, out,
					   err);

	child = fork();
	if (child < 0)
		give_up("fork");
	if (!child)
		execute(words, out, err);
	return wait_for(child);
}

/* Send what @fd holds and close it.  Returns the number of bytes sent. */
static off_t send_output(const char *stream, int number, int fd)
{
	unsigned char bytes[RECORD_BYTES];
	char text[4 * RECORD_BYTES + 1];
	unsigned int nr_records = 0;
	off_t sent = 0;
	ssize_t len;

	while ((len = pread(fd, bytes, sizeof(bytes), sent)) > 0) {
		char *to = text;

		for (ssize_t i = 0; i < len; i++) {
			if (isprint(bytes[i]) && bytes[i] != '\\')
				*to++ = (char)bytes[i];
			else
				to += sprintf(to, "\\x%02x", bytes[i]);
		}
		*to = '\0';
		report("%s %d %s", stream, number, text);
		sent += len;
		if (++nr_records % RECORDS_PER_SYNC == 0)
			sync_with_boot();
	}
	close(fd);
	return sent;
}

/* A new file each time: a daemon may still be writing to the last one. */
static int create_output(const char *path)
{
	int fd;

	unlink(path);
	fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	if (fd < 0)
		give_up(path);
	return fd;
}

static void run_command(int number, char *line)
{
	int out = create_output(OUT_FILE), err = create_output(ERR_FILE);
	off_t out_bytes, err_bytes;
	int status;

	report("start %d", number);
	sync_with_boot();
	status = run_line(line, out, err);
	out_bytes = send_output("out", number, out);
	err_bytes = send_output("err", number, err);
	report("status %d %d %jd %jd", number, status, (intmax_t)out_bytes,
	       (intmax_t)err_bytes);
}

/* A VM is torn down partly by its process's exit and partly through RCU. */
static void finish_teardown(void)
{
	kill(-1, SIGKILL);
	while (wait(NULL) > 0)
		;
	write_file("/sys/module/rcutree/parameters/do_rcu_barrier", "1");
}

static void report_verdict(void)
{
	FILE *file = fopen("/proc/sys/kernel/tainted", "re");
	char taint[32];

	if (!file || !fgets(taint, sizeof(taint), file))
		give_up("read the kernel's taint");
	fclose(file);
	report("verdict %lu", strtoul(taint, NULL, 10));
}

int main(void)
{
	char *line = NULL;
	FILE *commands;
	size_t size = 0;
	int number = 0;

	if (getpid() != 1) {
		fprintf(stderr, "this is the init of an emulated host\n"
				"hint: use lab/boot\n");
		return 2;
	}

	set_up();
	commands = fopen("/lab/commands", "re");
	if (!commands)
		give_up("/lab/commands");
	while (!stopping && getdelim(&line, &size, '\0', commands) > 0)
		run_command(++number, line);
	free(line);
	fclose(commands);

	finish_teardown();
	report_verdict();
	sync_with_boot();
	power_off();
}
