// SPDX-License-Identifier: GPL-2.0-only
/* What boot.bats runs in the lab, which has no programs of its own. */
#include <fenv.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define LOOPS 10000
#define NOPS 1000
#define TEXT(x) #x
#define REPEAT(count, insn) ".rept " TEXT(count) "\n" insn "\n.endr"

static double now_ns(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * 1e9 + ts.tv_nsec;
}

static double ns_per_instruction(void)
{
	double start = now_ns();

	for (int i = 0; i < LOOPS; i++)
		asm volatile(REPEAT(NOPS, "nop"));
	return (now_ns() - start) / LOOPS / NOPS;
}

static void pin(int cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	if (sched_setaffinity(0, sizeof(one), &one))
		exit(1);
}

/*
 * Run @command on the first CPU that the lab offers, or on @cpu if that is a
 * number, while the last CPU reloads its floating-point environment.
 */
static int run_beside_fpu_storm(const char *cpu, char **command)
{
	int first = 0, last = CPU_SETSIZE - 1;
	cpu_set_t allowed;
	fenv_t env;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return 1;
	while (!CPU_ISSET(first, &allowed))
		first++;
	while (!CPU_ISSET(last, &allowed))
		last--;

	if (fork()) {
		pin(strcmp(cpu, "first") ? (int)strtol(cpu, NULL, 10) : first);
		execvp(command[0], command);
		return 127;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	pin(last);
	fegetenv(&env);
	for (;;)
		fesetenv(&env);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	if (!strcmp(argv[1], "clock")) {
		printf("%f\n", ns_per_instruction());
		return 0;
	}
	if (!strcmp(argv[1], "fpu") && argc > 3)
		return run_beside_fpu_storm(argv[2], argv + 3);
	if (!strcmp(argv[1], "bytes")) {
		for (int i = 0; i < 65536; i++)
			putchar(i);
		return 0;
	}
	for (int i = 2; i < argc; i++)
		printf("[%s]", argv[i]);
	fprintf(stderr, "%d", argc - 2);
	return 7;
}
