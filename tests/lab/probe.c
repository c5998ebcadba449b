// SPDX-License-Identifier: GPL-2.0-only
/* What boot.bats runs in the lab, which has no programs of its own. */
#include <stdio.h>
#include <string.h>
#include <time.h>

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

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	if (!strcmp(argv[1], "clock")) {
		printf("%f\n", ns_per_instruction());
		return 0;
	}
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
