/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_COMMANDS_H
#define UNSTALL_COMMANDS_H

#include <argp.h>

#include "lib/status.h"

/* Each takes the arguments from its own name on. */
enum status bench_main(int argc, char **argv);
enum status check_main(int argc, char **argv);
enum status compare_main(int argc, char **argv);
enum status lab_main(int argc, char **argv);
enum status metrics_main(int argc, char **argv);
enum status record_main(int argc, char **argv);
enum status report_main(int argc, char **argv);
enum status top_main(int argc, char **argv);
enum status wss_main(int argc, char **argv);

#endif
