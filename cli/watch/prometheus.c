// SPDX-License-Identifier: GPL-2.0-only
/* A sample in Prometheus's text format. */
#include "cli/watch/prometheus.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/util/file.h"
#include "cli/util/text.h"
#include "cli/util/util.h"
#include "cli/watch/entry.h"
#include "cli/watch/monitor.h"

/* The samples of one metric, which must stand together under one heading. */
struct family {
	FILE *out;
	const char *name, *type, *help;
	bool begun;
};

/* Each figure is written twice, and has two places in a sample. */
struct form {
	const char *suffix, *type, *period;
	const char *figures_key, *causes_key;
};

static const struct form rate_form = {
	.suffix = "per_second",
	.type = "gauge",
	.period = ", over the last sample",
	.figures_key = "per_second",
	.causes_key = "causes_per_second",
};

static const struct form total_form = {
	.suffix = "total",
	.type = "counter",
	.period = "",
	.figures_key = "totals",
	.causes_key = "cause_totals",
};

/* @value is already escaped, and so holds no newline. */
static void add_label(char **labels, const char *name, const char *value)
{
	AUTO_FREE char *quoted = text_quote(value, "\\\"", '\\');

	append(labels, ",", "%s=\"%s\"", name, quoted);
}

static void put_sample(struct family *family, const char *labels, double value)
{
	if (!family->begun)
		fprintf(family->out,
			"# HELP unstall_%1$s %2$s.\n# TYPE unstall_%1$s %3$s\n",
			family->name, family->help, family->type);
	family->begun = true;

	fprintf(family->out, "unstall_%s", family->name);
	if (labels)
		fprintf(family->out, "{%s}", labels);
	fprintf(family->out, value == floor(value) ? " %.0f\n" : " %.15g\n",
		value);
}

static void put_host_gauge(FILE *out, const char *name, const char *help,
			   double value)
{
	struct family family = { out, name, "gauge", help, false };

	put_sample(&family, NULL, value);
}

/* Names need not be unique, so the id is a label too. */
static void put_vm_sample(struct family *family, json_t *entry,
			  const char *cause, json_t *value)
{
	AUTO_FREE char *labels = NULL;

	/* A VM that exited would share its labels with one that took its id. */
	if (!json_is_number(value) || !entry_is_running(entry))
		return;

	add_label(&labels, "vm", json_get_text(entry, "name"));
	add_label(&labels, "id", json_get_text(entry, "id"));
	if (cause)
		add_label(&labels, "cause", cause);
	put_sample(family, labels, json_number_value(value));
}

static void put_stat(FILE *out, json_t *entries, enum stat_id stat,
		     const struct form *form)
{
	const struct stat_info *info = &stat_info[stat];
	AUTO_FREE char *name = xasprintf("vm_%s_%s", info->name, form->suffix);
	AUTO_FREE char *help = xasprintf("%s%s", info->meaning, form->period);
	struct family family = { out, name, form->type, help, false };
	json_t *entry, *value;
	const char *cause;
	size_t i;

	json_array_foreach(entries, i, entry) {
		json_t *figures = json_object_get(entry, form->figures_key);
		json_t *causes = json_object_get(entry, form->causes_key);

		if (stat != STAT_INVALIDATIONS) {
			put_vm_sample(&family, entry, NULL,
				      json_object_get(figures, info->name));
			continue;
		}
		json_object_foreach(causes, cause, value)
			put_vm_sample(&family, entry, cause, value);
	}
}

static void put_stalls(FILE *out, json_t *entries, enum stalls stalls)
{
	struct family share = {
		out, "vm_stall_ratio", "gauge",
		"Share of its vCPUs' time that the VM lost, over the last sample",
		false
	};
	struct family total = { out, "vm_stall_seconds_total", "counter",
				"Time that the VM has lost, per vCPU", false };
	struct family worst = {
		out, "vm_worst_stall_seconds", "gauge",
		"The longest single stall seen since the previous write", false
	};
	json_t *entry, *value;
	const char *cause;
	size_t i;

	json_array_foreach(entries, i, entry) {
		json_object_foreach(json_object_get(entry, "causes_percent"),
				    cause, value) {
			json_auto_t *ratio =
				json_real(json_number_value(value) / 100);

			put_vm_sample(&share, entry, cause, ratio);
		}
	}
	json_array_foreach(entries, i, entry)
		put_vm_sample(&worst, entry, NULL,
			      json_object_get(entry, "worst_stall_seconds"));
	if (stalls != STALLS_SINCE_START)
		return;
	json_array_foreach(entries, i, entry)
		json_object_foreach(json_object_get(entry, "stall_seconds"),
				    cause, value)
			put_vm_sample(&total, entry, cause, value);
}

static bool is_paused(json_t *entry)
{
	return json_is_true(json_object_get(entry, "paused"));
}

static bool is_inferred(json_t *entry)
{
	return json_array_size(json_object_get(entry, "inferred"));
}

static bool is_partial(json_t *entry)
{
	return json_is_true(json_object_get(entry, "partial"));
}

static void put_flags(FILE *out, json_t *entries)
{
	static const struct {
		const char *name, *help;
		bool (*test)(json_t *entry);
	} flags[] = {
		{ "vm_measured",
		  "1 if the VM's invalidations and their cause could be told",
		  entry_is_measured },
		{ "vm_timed", "1 if the VM's faults are timed",
		  entry_is_timed },
		{ "vm_paused", "1 if the VM is paused", is_paused },
		{ "vm_inferred",
		  "1 if some counts are estimates, as on a stock kernel",
		  is_inferred },
		{ "vm_partial",
		  "1 if events were lost, so that figures are too low",
		  is_partial },
	};
	json_t *entry;
	size_t i;

	for (size_t n = 0; n < ARRAY_SIZE(flags); n++) {
		struct family family = { out, flags[n].name, "gauge",
					 flags[n].help, false };

		json_array_foreach(entries, i, entry) {
			json_auto_t *value = json_integer(flags[n].test(entry));

			put_vm_sample(&family, entry, NULL, value);
		}
	}
}

int prometheus_write(json_t *sample, const char *path, enum stalls stalls)
{
	json_t *entries = json_object_get(sample, "vms");
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = allocated(open_memstream(&text, &size));

	/* A memory stream that cannot grow sets errno, but not its error flag. */
	errno = 0;
	put_host_gauge(out, "up", "1 if every VM could be listed and measured",
		       sample_status(sample) == STATUS_OK);
	put_host_gauge(out, "sample_timestamp_seconds",
		       "When the last sample ended",
		       json_number_value(json_object_get(sample, "time")));
	put_host_gauge(out, "sample_duration_seconds",
		       "Length of the last sample",
		       json_number_value(json_object_get(sample, "seconds")));
	put_flags(out, entries);
	put_stalls(out, entries, stalls);
	for (int stat = 0; stat < NR_FIGURES; stat++) {
		put_stat(out, entries, stat, &rate_form);
		put_stat(out, entries, stat, &total_form);
	}
	if (fclose(out) || errno == ENOMEM)
		out_of_memory();
	return file_replace(path, text, size);
}
