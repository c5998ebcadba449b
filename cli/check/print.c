// SPDX-License-Identifier: GPL-2.0-only
/* check's report: first the VMs and what matters to them, and then the kernel. */
#include "cli/check/print.h"

#include <stdio.h>
#include <stdlib.h>

#include "cli/check/finding.h"
#include "cli/history/worth.h"
#include "cli/host/files.h"
#include "cli/host/leftovers.h"
#include "cli/util/table.h"
#include "cli/util/text.h"
#include "cli/wss/damon.h"

#define LINE_WIDTH 79
#define INDENT 16

/* Wraps prose at blanks. A command stays on one line, to be copied. */
static void print_line(const char *label, const char *text, bool is_command)
{
	AUTO_FREE char *line = NULL;

	if (!text)
		return;
	line = xasprintf("%-*s%s", INDENT, label, text);
	if (is_command)
		puts(line);
	else
		text_print_wrapped(line, LINE_WIDTH, INDENT);
}

static char *format_cell(json_t *vm, const char *key)
{
	json_t *value = json_object_get(vm, key);

	if (json_is_string(value))
		return xstrdup(json_string_value(value));
	if (!json_is_number(value))
		return xstrdup("-");
	if (text_ends_with(key, "_bytes"))
		return text_size(json_number_value(value));
	return xasprintf("%.4g", json_number_value(value));
}

static void print_table(json_t *vms)
{
	static const char *const headings[] = {
		"VM",	    "BACKING", ">RAM",	     ">LIMIT",
		">IN SWAP", ">VCPUS",  ">CPU QUOTA",
	};
	static const char *const keys[] = {
		"name",	      "backing", "ram_bytes", "memory_limit_bytes",
		"swap_bytes", "vcpus",	 "cpu_quota",
	};
	struct table *table = table_create(headings, ARRAY_SIZE(headings));
	AUTO_FREE char *text = NULL;
	json_t *vm;
	size_t i;

	json_array_foreach(vms, i, vm) {
		char *cells[ARRAY_SIZE(keys)];

		for (size_t k = 0; k < ARRAY_SIZE(keys); k++)
			cells[k] = format_cell(vm, keys[k]);
		table_add(table, (const char *const *)cells);
		for (size_t k = 0; k < ARRAY_SIZE(keys); k++)
			free(cells[k]);
	}
	text = table_to_text(table);
	fputs(text, stdout);
}

/* VMs with the same gaps share a line. Returns whether there was any. */
static bool print_gaps(json_t *vms)
{
	json_auto_t *by_reason = json_names_by_reason(vms);
	json_t *names, *name;
	const char *why;
	size_t i;

	json_object_foreach(by_reason, why, names) {
		AUTO_FREE char *line = NULL;

		json_array_foreach(names, i, name)
			append(&line, ", ", "%s", json_string_value(name));
		append(&line, ": ", "%s", why);
		text_print_wrapped(line, LINE_WIDTH, 2);
	}
	return json_object_size(by_reason);
}

static void print_concern(json_t *concern, size_t rank)
{
	AUTO_FREE char *label =
		xasprintf("%zu. %s", rank, json_get_text(concern, "priority"));

	print_line(label, json_get_text(concern, "summary"), false);
	print_line("  evidence", json_get_text(concern, "evidence"), false);
	print_line("  advice", json_get_text(concern, "advice"), false);
	print_line("  run", json_get_text(concern, "command"), true);
	print_line("  cost", json_get_text(concern, "cost"), false);
	print_line("  undo", json_get_text(concern, "undo"), true);
	putchar('\n');
}

static void print_vms(json_t *answer)
{
	json_t *concerns = json_object_get(answer, "concerns");
	json_t *vms = json_object_get(answer, "vms");
	bool complete = json_is_true(json_object_get(answer, "complete"));
	bool has_gaps;

	if (!json_array_size(vms)) {
		puts(complete ?
			     "No VM is running.\n" :
			     "No VM is in sight, but only root can see them all.\n");
		return;
	}
	print_table(vms);
	has_gaps = print_gaps(vms);
	if (!complete)
		puts("There may be more VMs, which only root can see.");

	if (json_array_size(concerns))
		puts("\nWhat matters to these VMs, worst first:\n");
	else if (has_gaps || !complete)
		puts("\nNothing stands out in what could be read of these VMs.\n");
	else
		puts("\nNothing stands out about these VMs.\n");
	for (size_t i = 0; i < json_array_size(concerns); i++)
		print_concern(json_array_get(concerns, i), i + 1);
}

static bool has_workaround(json_t *stall)
{
	return !text_equal(json_get_text(stall, "workaround"), NO_WORKAROUND);
}

static void print_stall(json_t *stall)
{
	const char *workaround = json_get_text(stall, "workaround");
	const char *advice = json_get_text(stall, "vmm_advice");
	const char *undo = json_get_text(stall, "undo");

	printf("%-*s%s: %s\n", INDENT, json_get_text(stall, "state"),
	       json_get_text(stall, "name"), json_get_text(stall, "summary"));
	print_line("  evidence", json_get_text(stall, "evidence"), false);
	if (has_workaround(stall)) {
		print_line("  workaround", workaround,
			   workaround_is_command(workaround));
		print_line("  cost", json_get_text(stall, "cost"), false);
		print_line("  undo", undo, workaround_is_command(undo));
	} else if (state_is(stall, STATE_EXPOSED)) {
		if (advice)
			print_line("  in the VMM", advice, false);
		else
			print_line("  workaround", workaround, false);
	}
	putchar('\n');
}

/* A switch that is off is the operator's to turn on, whoever sets the stall off. */
static bool is_for_authors(json_t *stall)
{
	return json_get_text(stall, "vmm_advice") && !has_workaround(stall);
}

static void print_stalls(json_t *stalls, bool for_authors, const char *heading)
{
	json_t *stall;
	size_t i;

	printf("%s\n\n", heading);
	json_array_foreach(stalls, i, stall)
		if (is_for_authors(stall) == for_authors)
			print_stall(stall);
}

static void print_totals(json_t *stalls, bool probed)
{
	for (enum state state = STATE_EXPOSED; state <= STATE_UNKNOWN; state++)
		printf("%s%zu %s", state ? ", " : "",
		       state_count(stalls, state), state_name(state));
	puts(".");
	if (state_count(stalls, STATE_EXPOSED))
		puts("Exposed means that it can happen; 'unstall top' shows whether it does.");
	if (!probed && !host_has("/sys/module/mmu_notifier/parameters"))
		puts("A vendor's own fix does not show in any setting; --probe tests for one.");
}

static void print_wss(json_t *wss)
{
	const char *why = json_get_text(wss, "unknown");

	if (!why)
		return;
	puts("\nAs things are, 'unstall wss' cannot measure a working set:");
	print_line("  reason", why, false);
	print_line("  to enable it", json_get_text(wss, "remedy"), true);
}

static void print_leftovers(json_t *leftovers, bool of_wss)
{
	bool any = false;
	json_t *leftover;
	size_t i;

	json_array_foreach(leftovers, i, leftover) {
		if (text_equal(json_get_text(leftover, "kind"),
			       LEFTOVER_DAMON) != of_wss)
			continue;
		if (!any)
			printf("\n%s was killed before it could put this host back as it was:\n",
			       of_wss ? "'unstall wss'" : "A benchmark");
		printf("  %s\n", json_get_text(leftover, "description"));
		any = true;
	}
	if (any)
		printf("To put it back, run: %s\n",
		       of_wss ? DAMON_REMEDY : JOURNAL_REMEDY);
}

void check_print(json_t *answer, bool probed)
{
	json_t *leftovers = json_object_get(answer, "leftovers");
	json_t *stalls = json_object_get(answer, "stalls");

	print_vms(answer);
	print_stalls(stalls, false, "Stalls that this host can set off:");
	print_stalls(stalls, true,
		     "For authors of VMMs, the stalls that a VMM sets off:");
	print_totals(stalls, probed);
	putchar('\n');
	worth_print(json_object_get(answer, "patched_kernel"));
	print_wss(json_object_get(answer, "wss"));
	print_leftovers(leftovers, false);
	print_leftovers(leftovers, true);
}
