/* SPDX-License-Identifier: GPL-2.0-only */
/* A scenario is one file in runner/scenarios/ that ends with SCENARIO(). */
#ifndef RUNNER_SCENARIO_H
#define RUNNER_SCENARIO_H

#include "runner/options.h"

struct scenario {
	const char *name;
	const char *summary;
	const struct opt *options;
	/*
	 * Called with the options parsed and the host record printed. Returns
	 * 0 if it ran to the end, even if checks failed.
	 */
	int (*run)(void);
};

/* The linker gathers the table. */
#define SCENARIO(id, text, table, function)                     \
	static const struct scenario scenario_##id = {          \
		.name = #id,                                    \
		.summary = (text),                              \
		.options = (table),                             \
		.run = (function),                              \
	};                                                      \
	static const struct scenario *const scenario_entry_##id \
		__attribute__((used, section("scenarios"))) = &scenario_##id

#endif
