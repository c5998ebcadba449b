// SPDX-License-Identifier: GPL-2.0-only
#include "cli/watch/entry.h"

#include <math.h>

#include "cli/host/files.h"

json_t *json_rate(double rate)
{
	/* Rounded for the reader, but never down to nothing. */
	double scale = rate < 1 ? 1e6 : 100;

	return json_real(round(rate * scale) / scale);
}

static const char *main_cause(const double *rates, bool partial)
{
	int best = STAT_OF_CAUSE(0);

	if (isnan(rates[STAT_INVALIDATIONS]))
		return "unknown";
	if (!rates[STAT_INVALIDATIONS])
		return partial ? "unknown" : "none";

	for (int stat = best; stat < NR_STATS; stat++)
		if (rates[stat] > rates[best])
			best = stat;
	return stat_info[best].name;
}

/* One VM's entry in a sample. Rates that are not known are NAN. */
static json_t *make_entry(const struct vm *vm, const char *state,
			  const double *rates, bool partial)
{
	json_t *figures = json_object(), *causes = json_object();

	for (int stat = 0; stat < NR_STATS; stat++) {
		const char *name = stat_info[stat].name;
		bool known = rates && !isnan(rates[stat]);

		if (known)
			json_object_set_new(stat < NR_FIGURES ? figures :
								causes,
					    name, json_rate(rates[stat]));
		else if (stat < NR_FIGURES)
			json_object_set_new(figures, name, json_null());
	}
	return json_pack("{ss ss so ss? ss ss so so s[] sb s{} s{} s[]}",
			 "name", vm->name, "id", vm->id, "pid",
			 vm->pid ? json_integer(vm->pid) : json_null(), "vmm",
			 vm->vmm, "state", state, "cause",
			 rates ? main_cause(rates, partial) : "unknown",
			 "per_second", figures, "causes_per_second", causes,
			 "inferred", "partial", partial, "totals",
			 "cause_totals", "notes");
}

void add_note(json_t *owner, const char *note)
{
	if (note)
		json_array_append_new(json_object_get(owner, "notes"),
				      json_text(note));
}

json_t *entry_unmeasured(const struct vm *vm, const char *state,
			 const char *why)
{
	json_t *entry = make_entry(vm, state, NULL, false);

	add_note(entry, why);
	return entry;
}

/* Returns whether a counter went back. Anyone can reset one, through debugfs. */
static bool find_rates(const struct watched *old, const struct watched *now,
		       double traced_seconds, double *rates)
{
	double seconds =
		(double)(now->counted_ns - old->counted_ns) / NSEC_PER_SEC;
	bool reset = false;

	for (int stat = 0; stat < NR_STATS; stat++) {
		uint64_t from = old->counted.value[stat],
			 to = now->counted.value[stat];

		rates[stat] = NAN;
		if (old->traced.known[stat]) {
			rates[stat] = old->traced.value[stat] / traced_seconds;
		} else if (old->counted.known[stat] &&
			   now->counted.known[stat]) {
			if (to < from)
				reset = true;
			else
				rates[stat] = (to - from) / seconds;
		}
	}

	/* The sum can rise though one of its parts was reset. */
	for (int cause = 0; cause < CAUSE_UNKNOWN; cause++)
		if (isnan(rates[STAT_OF_CAUSE(cause)]))
			rates[STAT_INVALIDATIONS] = NAN;
	return reset;
}

json_t *entry_measured(const struct watched *old, const struct watched *now,
		       double seconds, bool lost)
{
	bool partial = old->traced.known[STAT_INVALIDATIONS] &&
		       (lost || old->doubtful);
	double rates[NR_STATS];
	bool reset = find_rates(old, now, seconds, rates);
	json_t *entry = make_entry(&now->vm, "running", rates, partial);

	for (int stat = 0; stat < NR_STATS; stat++) {
		const char *name = stat_info[stat].name;
		json_t *totals = json_object_get(
			entry, stat < NR_FIGURES ? "totals" : "cause_totals");

		if (old->traced.known[stat] && stat < NR_FIGURES)
			json_array_append_new(json_object_get(entry,
							      "inferred"),
					      json_string(name));
		if (now->counted.known[stat])
			json_object_set_new(
				totals, name,
				json_integer(now->counted.value[stat] &
					     INT64_MAX));
	}

	if (now->vm.name_err) {
		AUTO_FREE char *why =
			host_explain("its name", -now->vm.name_err);

		add_note(entry, why);
	}
	add_note(entry, old->obstacle ?: now->obstacle);
	if (!old->obstacle && !now->obstacle && !reset &&
	    isnan(rates[STAT_INVALIDATIONS]))
		add_note(entry, "its counters could not be read");
	if (reset)
		add_note(entry, "a counter was reset during the sample");
	if (partial && old->doubtful)
		add_note(
			entry,
			"events at addresses that another VM also uses were left out");
	return entry;
}
