/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A scenario is a file that ends with SCENARIO(). Its folder says what kind it
 * is: bench/ measures, selftests/ checks the kernel, and tools/ serves the
 * unstall command.
 */
#ifndef RUNNER_HARNESS_SCENARIO_H
#define RUNNER_HARNESS_SCENARIO_H

#include "runner/harness/host_wide.h"
#include "runner/harness/options.h"

struct scenario {
	const char *name;
	const char *file; /* which gives its kind */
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
		.file = __FILE__,                               \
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

/* Returns NULL if there is none of that name. */
const struct scenario *scenario_find(const char *name);

/*
 * Kind by kind: under headings on a terminal, and otherwise as lines of
 * "NAME<TAB>KIND: SUMMARY", for scripts.
 */
void scenario_print_list(void);

#endif
