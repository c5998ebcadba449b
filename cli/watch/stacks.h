/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_STACKS_H
#define UNSTALL_STACKS_H

#include <stdio.h>

#include "cli/watch/stats.h"

/* Where the few kernel functions that give a cause away are. */
struct landmarks {
	struct landmark *all;
	size_t nr;
};

/* Finds none if kallsyms hides its addresses. */
void landmarks_parse(struct landmarks *landmarks, FILE *kallsyms);
void landmarks_destroy(struct landmarks *landmarks);

/* A kernel stack: return addresses, innermost first. */
struct stack {
	const uint64_t *addresses;
	size_t depth;
};

enum cause stack_cause(const struct landmarks *landmarks, struct stack stack);
bool stack_in_notifier(const struct landmarks *landmarks, struct stack stack);

/* For want of a stack: the kernel's own threads are named for their work. */
enum cause task_cause(const char *comm);

#endif
