/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The commands of the guest's init. Each takes the words that follow its name,
 * and returns 0 or -errno after saying why. What it prints goes to the host.
 */
#ifndef WORKLOADS_AGENT_AGENT_H
#define WORKLOADS_AGENT_AGENT_H

#include <pthread.h>
#include <stdatomic.h>

#include "runner/harness/util.h"

#define POLL_US 50000

/* A thread that calls @tick every PACE_NS, and drops the ticks that it misses. */
#define PACE_NS 10000000ULL

struct pacer {
	void (*tick)(void);
	pthread_t thread;
	atomic_bool running;
};

int pacer_start(struct pacer *pacer);
void pacer_stop(struct pacer *pacer);

/* Returns NULL after saying why. */
void *map_memory(uint64_t size);

int program_run(char **args);
int program_start(char **args);
int program_check_running(void);
int program_stop(char **args);
int program_await_port(char **args);

int workers_await(char **args);
int workers_await_check(char **args);
int workers_await_pass(char **args);
int workers_damage(char **args);

int probe_start(char **args);
int probe_pause(char **args);
int probe_stop(char **args);

int ledger_fill(char **args);
int ledger_start(char **args);
int ledger_damage(char **args);
int ledger_verify(char **args);

#endif
