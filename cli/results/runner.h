/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_RUNNER_H
#define UNSTALL_RUNNER_H

#include "cli/commands.h"
#include "cli/util/json.h"

/*
 * @args are the runner's arguments, ended by NULL. args[0] is left free for
 * the runner's path. Errors are reported.
 */

/* Runs a scenario. *@result is set if it got as far as its end record. */
enum status runner_run(char **args, json_t **result);

/* Becomes the runner, for its help and its list. Returns only on failure. */
enum status runner_exec(char **args);

#endif
