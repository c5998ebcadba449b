// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: meddle PID ADDRESS MIB ACTION [SECONDS]
 *
 * Does to the RAM of a lab host's QEMU what QEMU cannot be asked to do. Where only
 * a process itself may make a system call, this has it make the call. x86-64 only.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096
#define HUGE_PAGE (2 << 20)
#define SYSCALL_BYTES 2
#define ADVICE_POPULATE_WRITE 23
#define ADVICE_COLLAPSE 25

static pid_t pid;
static long ram, size;
static time_t deadline;
static struct user_regs_struct saved;

/* Stops the main thread in a system call, whose instruction is then at hand. */
static void seize(void)
{
	for (;;) {
		if (ptrace(PTRACE_SEIZE, pid, 0, 0) ||
		    ptrace(PTRACE_INTERRUPT, pid, 0, 0) ||
		    waitpid(pid, NULL, __WALL) < 0 ||
		    ptrace(PTRACE_GETREGS, pid, 0, &saved))
			err(1, "cannot stop %d", pid);
		if ((long)saved.orig_rax >= 0)
			return;
		ptrace(PTRACE_DETACH, pid, 0, 0);
		usleep(1000);
	}
}

static void release(void)
{
	if (ptrace(PTRACE_SETREGS, pid, 0, &saved) ||
	    ptrace(PTRACE_DETACH, pid, 0, 0))
		err(1, "cannot release %d", pid);
}

static long call(long number, long a, long b, long c)
{
	struct user_regs_struct regs = saved;

	regs.rip -= SYSCALL_BYTES;
	regs.orig_rax = -1;
	regs.rax = number;
	regs.rdi = a;
	regs.rsi = b;
	regs.rdx = c;
	regs.r10 = regs.r8 = regs.r9 = 0;
	if (ptrace(PTRACE_SETREGS, pid, 0, &regs) ||
	    ptrace(PTRACE_SINGLESTEP, pid, 0, 0) ||
	    waitpid(pid, NULL, __WALL) < 0 ||
	    ptrace(PTRACE_GETREGS, pid, 0, &regs))
		err(1, "cannot step %d", pid);
	return (long)regs.rax;
}

static bool is_zero(long address)
{
	static const char zeroes[PAGE];
	char page[PAGE];
	struct iovec ours = { page, PAGE }, theirs = { (void *)address, PAGE };

	if (process_vm_readv(pid, &ours, 1, &theirs, 1, 0) != PAGE)
		err(1, "cannot read guest RAM");
	return !memcmp(page, zeroes, PAGE);
}

/* The guest must be paused. */
static void discard_zeroes(void)
{
	for (long start = ram, end; start < ram + size; start = end + PAGE) {
		for (end = start; end < ram + size && is_zero(end); end += PAGE)
			;
		if (end > start)
			call(SYS_madvise, start, end - start, MADV_DONTNEED);
	}
}

/* Reading a discarded page leaves the host's shared page of zeroes there. */
static void share_zeroes(void)
{
	discard_zeroes();
	for (long at = ram; at < ram + size; at += PAGE)
		is_zero(at);
}

/* Advice for part of a huge page splits it. */
static void split(void)
{
	for (long at = ram; at < ram + size; at += HUGE_PAGE)
		call(SYS_madvise, at, PAGE, MADV_COLD);
}

static void unshare_zeroes(void)
{
	call(SYS_madvise, ram, size, ADVICE_POPULATE_WRITE);
}

static void collapse(void)
{
	for (long at = ram; at < ram + size; at += HUGE_PAGE)
		call(SYS_madvise, at, HUGE_PAGE, ADVICE_COLLAPSE);
}

/* From KSM and from NUMA balancing. */
static void exempt(void)
{
	if (call(SYS_madvise, ram, size, MADV_UNMERGEABLE) ||
	    call(SYS_mbind, ram, size, MPOL_LOCAL))
		errx(1, "cannot exempt guest RAM");
}

static void move(void)
{
	for (unsigned long to = 1; time(NULL) < deadline; to ^= 3) {
		unsigned long from = to ^ 3;

		if (syscall(SYS_migrate_pages, pid, 8, &from, &to) < 0)
			err(1, "cannot move guest RAM");
	}
}

static int take_userfaultfd(void)
{
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register area = { { ram, size },
					UFFDIO_REGISTER_MODE_WP,
					0 };
	long theirs;
	int fd;

	seize();
	theirs = call(SYS_userfaultfd, O_NONBLOCK, 0, 0);
	fd = syscall(SYS_pidfd_getfd, syscall(SYS_pidfd_open, pid, 0), theirs,
		     0);
	call(SYS_close, theirs, 0, 0);
	release();
	if (fd < 0 || ioctl(fd, UFFDIO_API, &api) ||
	    ioctl(fd, UFFDIO_REGISTER, &area))
		err(1, "cannot get a userfaultfd for guest RAM");
	return fd;
}

static void set_protection(int fd, long start, long length, bool on)
{
	struct uffdio_writeprotect change = { { start, length },
					      on ? UFFDIO_WRITEPROTECT_MODE_WP :
						   0 };

	if (ioctl(fd, UFFDIO_WRITEPROTECT, &change))
		err(1, "cannot change the protection");
}

static void protect_and_release(bool protect)
{
	int fd = take_userfaultfd();

	while (time(NULL) < deadline) {
		if (protect)
			set_protection(fd, ram, size, true);
		set_protection(fd, ram, size, false);
		usleep(protect ? 1000000 : 1000);
	}
}

static void protect(void)
{
	protect_and_release(true);
}

static void unprotect(void)
{
	protect_and_release(false);
}

/* Lets each write through after @delay_ms, or at the end. */
static void serve_after(int delay_ms)
{
	struct pollfd input = { .fd = take_userfaultfd(), .events = POLLIN };
	struct uffd_msg message;

	set_protection(input.fd, ram, size, true);
	while (time(NULL) < deadline) {
		if (poll(&input, 1, 100) <= 0 ||
		    read(input.fd, &message, sizeof(message)) < 0 ||
		    delay_ms < 0)
			continue;
		poll(NULL, 0, delay_ms);
		set_protection(input.fd, message.arg.pagefault.address & -PAGE,
			       PAGE, false);
	}
	set_protection(input.fd, ram, size, false);
}

static void serve(void)
{
	serve_after(10);
}

static void freeze(void)
{
	serve_after(-1);
}

static const struct action {
	const char *name;
	void (*run)(void);
	bool seized;
} actions[] = { { "discard", discard_zeroes, true },
		{ "share", share_zeroes, true },
		{ "split", split, true },
		{ "collapse", collapse, true },
		{ "unshare", unshare_zeroes, true },
		{ "exempt", exempt, true },
		{ "move", move, false },
		{ "protect", protect, false },
		{ "unprotect", unprotect, false },
		{ "serve", serve, false },
		{ "freeze", freeze, false },
		{} };

int main(int argc, char **argv)
{
	const struct action *action = actions;

	while (argc >= 5 && action->name && strcmp(action->name, argv[4]) != 0)
		action++;
	if (argc < 5 || !action->name)
		errx(2, "usage: meddle PID ADDRESS MIB ACTION [SECONDS]");

	pid = strtol(argv[1], NULL, 10);
	ram = strtol(argv[2], NULL, 16);
	size = strtol(argv[3], NULL, 10) << 20;
	deadline = time(NULL) + (argc > 5 ? strtol(argv[5], NULL, 10) : 0);
	if (action->seized)
		seize();
	action->run();
	if (action->seized)
		release();
	return 0;
}
