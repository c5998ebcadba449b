/* SPDX-License-Identifier: GPL-2.0-only */
/* A scenario is one file in bench/ or selftests/ that ends with SCENARIO(). */
#ifndef RUNNER_HARNESS_SCENARIO_H
#define RUNNER_HARNESS_SCENARIO_H

#include "runner/harness/host_wide.h"
#include "runner/harness/options.h"

struct scenario {
	const char *name;
	const char *summary;
	const struct opt *options;
	/*
	 * Called with the options parsed and the host record printed. Returns
	 * 0 if it ran to the end, even if checks failed.
	 */
	int (*run)(void);
	/* All that it may change for the whole host, whatever its options. */
	unsigned int changes;
};

/* The linker gathers the table. @mask is of enum host_change. */
#define HOST_WIDE_SCENARIO(id, text, table, function, mask)     \
	static const struct scenario scenario_##id = {          \
		.name = #id,                                    \
		.summary = (text),                              \
		.options = (table),                             \
		.run = (function),                              \
		.changes = (mask),                              \
	};                                                      \
	static const struct scenario *const scenario_entry_##id \
		__attribute__((used, section("scenarios"))) = &scenario_##id

/* One that touches only its own processes, and so may run beside other VMs. */
#define SCENARIO(id, text, table, function) \
	HOST_WIDE_SCENARIO(id, text, table, function, 0)

#endif
