// SPDX-License-Identifier: GPL-2.0-only
#include "cli/watch/entry.h"

#include <math.h>

#include "cli/host/files.h"
#include "cli/util/text.h"
#include "cli/watch/limits.h"

/* Every thread waits a little for its CPU each time that it wakes. */
#define NOTABLE_CPU_WAIT_PERCENT 1
/* Where the other causes cannot be timed, this much is taken to outweigh them. */
#define HEAVY_CPU_WAIT_PERCENT 5
#define NOTABLE_PRESSURE_PERCENT 1

/* An interval of one VM. Rates that are not known are NAN. */
struct interval {
	const struct watched *old, *now;
	double seconds;
	double rates[NR_STATS];
	bool timed;
};

json_t *json_rate(double rate)
{
	/* Rounded for the reader, but never down to nothing. */
	double scale = rate < 1 ? 1e6 : 100;

	return json_real(round(rate * scale) / scale);
}

void add_note(json_t *owner, const char *note)
{
	if (note)
		json_array_append_new(json_object_get(owner, "notes"),
				      json_text(note));
}

static json_t *number_unless_zero(json_int_t number)
{
	return number ? json_integer(number) : json_null();
}

json_t *entry_unmeasured(const struct vm *vm, const char *state,
			 const char *why)
{
	json_t *figures = json_object();
	json_t *entry = json_pack(
		"{ss ss so ss? so ss sn sb sn ss sn sn sn s{} s{} sn so s{} s{} s[] sb s{} s{} s[]}",
		"name", vm->name, "id", vm->id, "pid",
		number_unless_zero(vm->pid), "vmm", vm->vmm, "proxmox_id",
		number_unless_zero(vm->proxmox_id), "state", state, "seconds",
		"paused", false, "vcpus", "cause", "unknown", "stall_percent",
		"avoidable_percent", "worst_stall_seconds", "causes_percent",
		"stall_seconds", "stalls_by_length", "per_second", figures,
		"causes_per_second", "causes_pages_per_second", "inferred",
		"partial", false, "totals", "cause_totals", "notes");

	for (int stat = 0; stat < NR_FIGURES; stat++)
		json_object_set_new(figures, stat_name(stat), json_null());
	add_note(entry, why);
	return entry;
}

bool entry_is_running(json_t *entry)
{
	return text_equal(json_get_text(entry, "state"), "running");
}

bool entry_is_timed(json_t *entry)
{
	return json_is_number(json_object_get(entry, "stall_percent"));
}

bool entry_is_measured(json_t *entry)
{
	json_t *figures = json_object_get(entry, "per_second");

	return entry_is_timed(entry) ||
	       json_is_number(json_object_get(figures, "invalidations"));
}

static void set_member(json_t *entry, const char *object, const char *key,
		       json_t *value)
{
	json_object_set_new(json_object_get(entry, object), key, value);
}

static void mark_inferred(json_t *entry, const char *name)
{
	json_array_append_new(json_object_get(entry, "inferred"),
			      json_string(name));
}

/* Returns whether a counter went back. Anyone can reset one, through debugfs. */
static bool rate_counters(struct interval *interval)
{
	const struct counts *old = &interval->old->counted;
	const struct counts *now = &interval->now->counted;
	double *rates = interval->rates;
	bool reset = false;

	for (int stat = 0; stat < NR_STATS; stat++) {
		rates[stat] = NAN;
		if (!old->known[stat] || !now->known[stat])
			continue;
		if (now->value[stat] < old->value[stat])
			reset = true;
		else
			rates[stat] = (now->value[stat] - old->value[stat]) /
				      interval->seconds;
	}

	/* The sum can rise though one of its parts was reset. */
	for (int cause = 0; cause < CAUSE_UNKNOWN; cause++)
		if (isnan(rates[STAT_OF_CAUSE(cause)]))
			rates[STAT_INVALIDATIONS] = NAN;
	return reset;
}

/* A sum goes back only when its process has gone, and its slot been cleared. */
static double rate_of(const struct interval *interval, uint64_t old,
		      uint64_t now)
{
	return now < old ? 0 : (now - old) / interval->seconds;
}

/* Whether the probes would take @cause for an unexplained one. */
static bool is_hidden(const struct watched *vm, enum cause cause)
{
	if (vm->knows_causes || cause == CAUSE_RECLAIM)
		return false;
	return cause < CAUSE_UNKNOWN || cause == CAUSE_COPY_ON_WRITE;
}

/* The probes supply what the kernel does not count. */
static void rate_probes(struct interval *interval, json_t *entry)
{
	const struct vm_sums *old = &interval->old->probed;
	const struct vm_sums *now = &interval->now->probed;
	double *rates = interval->rates, dropped = 0;

	for (int cause = 0; cause < NR_INVALIDATION_CAUSES; cause++) {
		double rate = rate_of(interval, old->pages_dropped[cause],
				      now->pages_dropped[cause]);

		if (!is_hidden(interval->now, cause))
			set_member(entry, "causes_pages_per_second",
				   stat_name(STAT_OF_CAUSE(cause)),
				   json_rate(rate));
		dropped += rate;
	}
	if (probes_overcount_drops())
		mark_inferred(entry, "causes_pages_per_second");
	if (!interval->now->counted.known[STAT_FAULTS])
		rates[STAT_FAULTS] =
			rate_of(interval, 0, interval->now->loss.faults);
	if (interval->now->patched)
		return;

	rates[STAT_INVALIDATIONS] = 0;
	for (int cause = 0; cause < NR_INVALIDATION_CAUSES; cause++) {
		rates[STAT_OF_CAUSE(cause)] =
			rate_of(interval, old->invalidations[cause],
				now->invalidations[cause]);
		rates[STAT_INVALIDATIONS] += rates[STAT_OF_CAUSE(cause)];
		if (is_hidden(interval->now, cause))
			rates[STAT_OF_CAUSE(cause)] = NAN;
	}
	rates[STAT_ZAPPED] = dropped;
	rates[STAT_AGED] = rate_of(interval, old->pages_aged, now->pages_aged);
	rates[STAT_LOCK_WAITS] =
		rate_of(interval, old->lock_waits, now->lock_waits);
	if (probes_overcount_drops())
		mark_inferred(entry, stat_name(STAT_ZAPPED));
	mark_inferred(entry, stat_name(STAT_LOCK_WAITS));
}

static void add_counts(json_t *entry, const struct interval *interval)
{
	const struct counts *counted = &interval->now->counted;

	for (int stat = 0; stat < NR_STATS; stat++) {
		bool is_figure = stat < NR_FIGURES;

		if (!isnan(interval->rates[stat]))
			set_member(entry,
				   is_figure ? "per_second" :
					       "causes_per_second",
				   stat_name(stat),
				   json_rate(interval->rates[stat]));
		if (counted->known[stat])
			set_member(entry, is_figure ? "totals" : "cause_totals",
				   stat_name(stat),
				   json_integer(counted->value[stat] &
						INT64_MAX));
	}
}

static double percent_of(const struct interval *interval, uint64_t ns)
{
	return 100 * loss_per_vcpu(&interval->now->loss, ns) /
	       interval->seconds;
}

static double percent_lost(const struct interval *interval, enum cause cause)
{
	return percent_of(interval, interval->now->loss.lost_ns[cause]);
}

static void add_times(json_t *entry, const struct interval *interval)
{
	const struct watched *now = interval->now;
	const struct loss *loss = &now->loss;
	json_t *lengths;
	double percent = 0;

	for (int cause = 0; cause < NR_CAUSES; cause++) {
		const char *name = cause_info[cause].name;
		bool known = cause == CAUSE_CPU_WAIT ? loss->knows_cpu_wait :
						       interval->timed;

		if (!known)
			continue;
		/* On arm64, a fault itself shows that its page was aged. */
		if (is_hidden(now, cause) && !now->lost_seconds[cause])
			continue;
		set_member(entry, "causes_percent", name,
			   json_rate(percent_lost(interval, cause)));
		set_member(
			entry, "stall_seconds", name,
			json_real(round(now->lost_seconds[cause] * 1e6) / 1e6));
		percent += percent_lost(interval, cause);
	}
	if (!interval->timed)
		return;

	/* A wait for a CPU is booked when it ends, and may be from before. */
	json_object_set_new(entry, "stall_percent",
			    json_rate(fmin(percent, 100)));
	json_object_set_new(entry, "worst_stall_seconds",
			    json_rate((double)loss->worst_ns / NSEC_PER_SEC));
	if (!now->patched && now->knows_causes)
		json_object_set_new(
			entry, "avoidable_percent",
			json_rate(percent_of(interval, loss->avoidable_ns)));

	lengths = json_array();
	for (int i = 0; i < NR_LENGTHS; i++)
		json_array_append_new(lengths,
				      json_integer(loss->nr_by_length[i]));
	json_object_set_new(entry, "stalls_by_length", lengths);
}

static const char *costliest_cause(const struct interval *interval)
{
	const char *name = "none";
	double most = 0;

	for (int cause = 0; cause < NR_CAUSES; cause++) {
		double percent = percent_lost(interval, cause);

		if (cause == CAUSE_CPU_WAIT &&
		    percent < NOTABLE_CPU_WAIT_PERCENT)
			continue;
		if (percent > most) {
			most = percent;
			name = cause_info[cause].name;
		}
	}
	return name;
}

/* Returns CAUSE_UNKNOWN if no invalidation took anything from the guest. */
static enum cause commonest_cause(const double *rates)
{
	enum cause commonest = CAUSE_UNKNOWN;
	double most = 0;

	for (int cause = 0; cause < CAUSE_UNKNOWN; cause++) {
		double rate = rates[STAT_OF_CAUSE(cause)];

		/* All that KVM skips are changes of protection. */
		if (cause == CAUSE_PROTECT && !isnan(rates[STAT_SKIPPED]))
			rate -= rates[STAT_SKIPPED];
		if (rate > most) {
			most = rate;
			commonest = cause;
		}
	}
	return commonest;
}

static const char *likeliest_cause(const struct interval *interval)
{
	const double *rates = interval->rates;
	bool counted = !isnan(rates[STAT_INVALIDATIONS]);
	enum cause cause = commonest_cause(rates);

	if (percent_lost(interval, CAUSE_CPU_WAIT) >= HEAVY_CPU_WAIT_PERCENT)
		return cause_info[CAUSE_CPU_WAIT].name;
	if (counted && cause != CAUSE_UNKNOWN)
		return cause_info[cause].name;
	if (rates[STAT_FAULTS] > 0 &&
	    interval->now->swapped < interval->old->swapped)
		return cause_info[CAUSE_SWAP_IN].name;
	if (!counted)
		return "unknown";
	if (rates[STAT_FAULTS] > 0)
		return cause_info[CAUSE_UNKNOWN].name;
	return "none";
}

static void note_pressure(json_t *entry, pid_t pid)
{
	json_auto_t *pressure = limits_memory_pressure(pid);
	double percent = json_number_value(pressure);
	AUTO_FREE char *note = xasprintf(
		"its cgroup waited for memory in %.0f%% of the last 10 seconds",
		percent);

	if (percent >= NOTABLE_PRESSURE_PERCENT)
		add_note(entry, note);
}

static void add_notes(json_t *entry, const struct interval *interval,
		      bool reset)
{
	const struct watched *now = interval->now;
	const char *obstacle = interval->old->obstacle ?: now->obstacle;

	if (now->vm.name_err) {
		AUTO_FREE char *why =
			host_explain("its name", -now->vm.name_err);

		add_note(entry, why);
	}
	if (reset)
		add_note(entry, "a counter was reset during the sample");
	if (!now->vm.pid)
		add_note(entry, "its process was not found");
	if (now->shares_process)
		add_note(
			entry,
			"its process has several VMs, which are timed together");

	if (interval->timed)
		return;
	add_note(entry, obstacle);
	if (!obstacle && !reset && now->patched &&
	    isnan(interval->rates[STAT_INVALIDATIONS]))
		add_note(entry, "its counters could not be read");
	note_pressure(entry, now->vm.pid);
}

json_t *entry_measured(const struct watched *old, const struct watched *now,
		       bool lost)
{
	struct interval interval = {
		.old = old,
		.now = now,
		.seconds = (double)(now->counted_ns - old->counted_ns) /
			   NSEC_PER_SEC,
		.timed = old->timed && now->timed,
	};
	json_t *entry = entry_unmeasured(&now->vm, "running", NULL);
	bool reset = rate_counters(&interval);

	if (interval.timed)
		rate_probes(&interval, entry);
	add_counts(entry, &interval);
	add_times(entry, &interval);
	add_notes(entry, &interval, reset);

	json_object_set_new(entry, "cause",
			    json_string(interval.timed ?
						costliest_cause(&interval) :
						likeliest_cause(&interval)));
	json_object_set_new(entry, "seconds", json_rate(interval.seconds));
	json_object_set_new(entry, "paused", json_boolean(now->loss.paused));
	json_object_set_new(entry, "vcpus",
			    number_unless_zero(now->loss.nr_vcpus));
	json_object_set_new(entry, "partial",
			    json_boolean(interval.timed && lost));
	return entry;
}
