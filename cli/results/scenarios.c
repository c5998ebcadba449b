// SPDX-License-Identifier: GPL-2.0-only
/*
 * For each benchmark, the rows that matter and what they mean; then the words for
 * the names in the records. A scenario that is not here has all its metrics shown
 * and ends with its checks, and a name that is not here is shown as it is spelled.
 */
#include "cli/results/scenarios.h"

/* Per page, where 1 means that every page is hit and 0 that none is. */
#define MANY 0.1

#define IF(name, at_least) .figure = (name), .limit = (at_least)
#define ELSE(name) .figure = (name)
#define WITH(name, wanted) .parameter = (name), .value = (wanted)

/* clang-format off */
static const struct key_row snapshot_rows[] = {
	{ .figure = "after_protect.faults_per_page", "Faults per page, reading after write protection" },
	{ .figure = "after_release.faults_per_page", "Faults per page after the release" },
	{ .figure = "live.faults_per_page", "Faults per page during a live snapshot" },
	{ .figure = "write_after_unprotect.faults_per_page", "Faults per page, writing after a needless unprotect" },
	{ .figure = "release.locks_per_call", "mmu_lock acquisitions per release" },
	{ .figure = "release.tlb_flushes_per_call", "TLB flushes per release" },
	{ .figure = "control.p99_ns", "p99 access time, undisturbed" },
	{ .figure = "after_release.p99_ns", "p99 access time after the release" },
	{ .figure = "live.p99_ns", "p99 access time during a live snapshot" },
	{}
};

/* A write to a protected page has to fault, so only other accesses are judged. */
static const struct conclusion snapshot_conclusions[] = {
	{ IF("after_release.faults_per_page", MANY), WITH("access", "read"),
	  .text = "a background snapshot stalls this host's guests: one that only reads takes {whole.faults_per_page fault} per page, and its p99 access time goes from {control.p99_ns} to {after_release.p99_ns}" },
	{ IF("after_protect.faults_per_page", MANY),
	  .text = "write protection stalls this host's guests even when they only read, with {after_protect.faults_per_page fault} per page" },
	{ IF("live.faults_per_page", MANY), WITH("access", "read"),
	  .text = "a live snapshot stalls this host's guests: one that only reads takes {live.faults_per_page fault} per page" },
	{ IF("write_after_unprotect.faults_per_page", MANY),
	  .text = "unprotecting memory that was never protected stalls this host's guests, with {write_after_unprotect.faults_per_page fault} per page written" },
	{ IF("after_release.faults_per_page", MANY),
	  .text = "a background snapshot stalls this host's guests when they write to pages that it has already released, with {after_release.faults_per_page fault} per page" },
	{ ELSE("whole.faults_per_page"), WITH("access", "read"),
	  .text = "a background snapshot hardly stalls a guest that reads on this host: it takes {whole.faults_per_page fault} per page, and its p99 access time goes from {control.p99_ns} to {after_release.p99_ns}" },
	{ ELSE("after_protect.faults_per_page"),
	  .text = "write protection hardly stalls a guest's reads on this host: they take {after_protect.faults_per_page fault} per page" },
	{ ELSE("live.faults_per_page"),
	  .text = "a live snapshot on this host costs the guest {live.faults_per_page fault} per page, and its p99 access time goes from {control.p99_ns} to {live.p99_ns}" },
	{ ELSE("write_after_unprotect.faults_per_page"),
	  .text = "unprotecting memory that was never protected hardly stalls this host's guests: they take {write_after_unprotect.faults_per_page fault} per page written" },
	{}
};

static const struct key_row mprotect_rows[] = {
	{ .figure = "read_after_rw_to_r.faults_per_page", "Faults per page, reading after write access is removed" },
	{ .figure = "read_after_r_to_rw.faults_per_page", "Faults per page, reading after write access is restored" },
	{ .figure = "both_after_r_to_rw.faults_per_page", "Faults per page, reading and writing after it is restored" },
	{ .figure = "write_after_rw_to_rwx.faults_per_page", "Faults per page, writing after execute access is added" },
	{ .figure = "control.p99_ns", "p99 access time, undisturbed" },
	{ .figure = "read_after_r_to_rw.p99_ns", "p99 access time after write access is restored" },
	{}
};

static const struct conclusion mprotect_conclusions[] = {
	{ IF("read_after_r_to_rw.faults_per_page", MANY),
	  .text = "mprotect() stalls this host's guests even when it only adds a right: reads take {read_after_r_to_rw.faults_per_page fault} per page once write access is restored" },
	{ IF("read_after_rw_to_r.faults_per_page", MANY),
	  .text = "removing write access stalls this host's guests even when they only read, with {read_after_rw_to_r.faults_per_page fault} per page" },
	{ IF("write_after_rw_to_rwx.faults_per_page", MANY),
	  .text = "adding execute access stalls this host's guests, with {write_after_rw_to_rwx.faults_per_page fault} per page written" },
	{ IF("both_after_r_to_rw.faults_per_page", MANY),
	  .text = "mprotect() spares the reads of this host's guests, but their writes take {both_after_r_to_rw.faults_per_page fault} per page once write access is restored" },
	{ ELSE("read_after_r_to_rw.faults_per_page"),
	  .text = "mprotect() hardly stalls this host's guests: reads take {read_after_rw_to_r.faults_per_page fault} per page when write access is removed, and {read_after_r_to_rw.faults_per_page} when it is restored" },
	{}
};

static const struct key_row protect_rows[] = {
	{ .figure = "after_protect.faults_per_page", "Faults per page, reading after write protection" },
	{ .figure = "after_protect.faults_per_huge_page", "Faults per huge page, reading after write protection", .optional = true },
	{ .figure = "after_one_release.faults", "Faults, reading after one huge page is released" },
	{ .figure = "after_release.faults_per_huge_page", "Faults per huge page, reading after all are released" },
	{ .figure = "write_after.faults_per_page", "Faults per page, writing afterwards" },
	{}
};

static const struct conclusion protect_conclusions[] = {
	{ IF("after_protect.faults_per_page", MANY), WITH("by", "writeback"),
	  .text = "writeback stalls this host's guests even when they only read, with {after_protect.faults_per_page fault} per page" },
	{ ELSE("after_protect.faults_per_page"), WITH("by", "writeback"),
	  .text = "writeback hardly stalls a guest's reads on this host: they take {after_protect.faults_per_page fault} per page" },
	{ IF("after_protect.faults_per_huge_page", MANY),
	  .text = "write protection stalls this host's guests even when they only read, with {after_protect.faults_per_huge_page fault} per huge page" },
	{ IF("after_release.faults_per_huge_page", MANY),
	  .text = "releasing protected memory stalls this host's guests even when they only read, with {after_release.faults_per_huge_page fault} per huge page" },
	{ ELSE("after_protect.faults_per_page"),
	  .text = "write protection hardly stalls a guest's reads on this host: they take {after_protect.faults_per_page fault} per page" },
	{}
};

static const struct key_row restore_rows[] = {
	{ .figure = "counted.faults_per_page", "Faults per page touched" },
	{ .figure = "counted.mapped_around_per_page", "Pages mapped ahead of the guest, per page touched", .optional = true },
	{ .figure = "counted.misses", "Misses that the server handled", .optional = true },
	{ .figure = "write_after_counted.faults_per_page", "Faults per page, writing what was read" },
	{ .figure = "timed.elapsed_ns", "Time until the guest has touched every page" },
	{ .figure = "timed.ns_per_page", "Time per page touched" },
	{ .figure = "control.ns_per_page", "Time per page once it is mapped" },
	{}
};

static const struct conclusion restore_conclusions[] = {
	{ IF("counted.faults_per_page", 0.5),
	  .text = "a guest that this host restores stalls page by page: each takes {counted.faults_per_page fault} and {timed.ns_per_page}, against {control.ns_per_page} once it is mapped" },
	{ ELSE("counted.faults_per_page"),
	  .text = "a guest that this host restores gets several pages for each stall: a page takes {counted.faults_per_page fault} and {timed.ns_per_page}, against {control.ns_per_page} once it is mapped" },
	{}
};

static const struct key_row relocate_rows[] = {
	{ .figure = "read_after.faults_per_page", "Faults per page, reading after the pages were replaced" },
	{ .figure = "control.p99_ns", "p99 access time, undisturbed" },
	{ .figure = "read_after.p99_ns", "p99 access time after the pages were replaced" },
	{}
};

static const struct conclusion relocate_conclusions[] = {
	{ IF("read_after.faults_per_page", MANY),
	  .text = "replacing a guest's pages on this host stalls it, with {read_after.faults_per_page fault} per page read" },
	{ ELSE("read_after.faults_per_page"),
	  .text = "replacing a guest's pages on this host hardly stalls its reads afterwards: they take {read_after.faults_per_page fault} per page" },
	{}
};

static const struct key_row track_rows[] = {
	{ .figure = "after_arm.faults_per_page", "Faults per page, reading after tracking is armed" },
	{ .figure = "control.p99_ns", "p99 read time, undisturbed" },
	{ .figure = "after_arm.p99_ns", "p99 read time after tracking is armed" },
	{ .figure = "write.p99_ns", "p99 time of a tracked write" },
	{ .figure = "arm.elapsed_ns", "Host's time to collect the writes and arm again" },
	{ .figure = "report.missed_pages", "Pages written but not reported" },
	{ .figure = "report.extra_pages", "Pages reported but not written" },
	{}
};

static const struct conclusion track_conclusions[] = {
	{ IF("after_arm.faults_per_page", MANY),
	  .text = "dirty tracking stalls this host's guests even when they only read: each round costs them {after_arm.faults_per_page fault} per page" },
	{ ELSE("after_arm.faults_per_page"),
	  .text = "dirty tracking hardly stalls a guest's reads on this host: each round costs them {after_arm.faults_per_page fault} per page" },
	{}
};

static const struct key_row boundary_rows[] = {
	{ .figure = "read_after.faults_per_call", "Faults for each page that the host changed" },
	{ .figure = "read_after.p99_ns", "p99 access time after the change" },
	{ .figure = "split.locks_per_call", "mmu_lock acquisitions for each page changed" },
	{ .figure = "split.tlb_flushes_per_call", "TLB flushes for each page changed" },
	{}
};

static const struct conclusion boundary_conclusions[] = {
	{ IF("read_after.faults_per_call", 2),
	  .text = "changing one page of guest RAM on this host also unmaps those around it, which costs the guest {read_after.faults_per_call fault}" },
	{ ELSE("read_after.faults_per_call"),
	  .text = "changing one page of guest RAM on this host costs the guest only {read_after.faults_per_call fault}" },
	{}
};

static const struct key_row balloon_rows[] = {
	{ .figure = "control.faults_per_page", "Faults per fresh page, undisturbed" },
	{ .figure = "discarding.faults_per_page", "Faults per fresh page while the host discards others" },
	{ .figure = "discarding.discards", "Pages discarded meanwhile" },
	{ .figure = "control.p99_ns", "p99 access time, undisturbed" },
	{ .figure = "discarding.p99_ns", "p99 access time while the host discards" },
	{}
};

/* A fresh page needs one fault. On a busy host the two sides seldom meet. */
static const struct conclusion balloon_conclusions[] = {
	{ IF("discarding.faults_per_page", 1 + MANY),
	  .text = "discarding unrelated pages makes this host's guests repeat their faults: a fresh page takes {discarding.faults_per_page fault}, against {control.faults_per_page} undisturbed" },
	{ ELSE("discarding.faults_per_page"),
	  .text = "the guest hardly repeated its faults while this host discarded {discarding.discards unrelated page}: a fresh page took {discarding.faults_per_page fault}, against {control.faults_per_page} undisturbed" },
	{}
};

static const struct key_row contend_rows[] = {
	{ .figure = "alone.invalidation_ns", "Time to invalidate all RAM of an idle guest" },
	{ .figure = "contended.invalidation_ns", "Time to invalidate all RAM of a faulting guest" },
	{ .figure = "counted.faults", "Guest faults during one invalidation" },
	{ .figure = "counted.yields", "Times that the invalidation yielded mmu_lock" },
	{}
};

static const struct conclusion contend_conclusions[] = {
	{ IF("contended.invalidation_ns/alone.invalidation_ns", 2),
	  .text = "a faulting guest holds up this host: invalidating its RAM takes {contended.invalidation_ns}, against {alone.invalidation_ns} when it is idle" },
	{ ELSE("contended.invalidation_ns/alone.invalidation_ns"),
	  .text = "a faulting guest does not even double the time that this host takes to invalidate its RAM: {contended.invalidation_ns}, against {alone.invalidation_ns} when it is idle" },
	{}
};

static const struct key_row fault_rows[] = {
	{ .figure = "write_fresh.fault_ns", "Time of a write fault on a fresh page" },
	{ .figure = "write_resident.fault_ns", "Time of a write fault on a page that the host has" },
	{ .figure = "read_resident.fault_ns", "Time of a read fault on a page that the host has" },
	{ .figure = "read_resident_counted.faults_per_page", "Faults per page read, which should be 1" },
	{}
};

static const struct conclusion fault_conclusions[] = {
	{ ELSE("read_resident.fault_ns"),
	  .text = "a single page that this host unmaps costs the guest {read_resident.fault_ns} at its next read, and a fresh page costs {write_fresh.fault_ns}" },
	{}
};

static const struct key_row aging_rows[] = {
	{ .figure = "no_vm.ns_per_page", "Time to age a page, with no VM" },
	{ .figure = "vm.ns_per_page", "Time to age a page of a guest" },
	{ .figure = "counted.calls_per_page", "Calls into KVM per page" },
	{ .figure = "counted.locks", "mmu_lock acquisitions per pass" },
	{ .figure = "faults_alone.p99_ns", "p99 fault time, undisturbed" },
	{ .figure = "faults_while_aging.p99_ns", "p99 fault time during aging" },
	{}
};

static const struct conclusion aging_conclusions[] = {
	{ IF("counted.calls_per_page", 0.5),
	  .text = "this host ages guest memory a page at a time, with {counted.calls_per_page call} into KVM per page, and takes {vm.ns_over_no_vm} times as long as for other memory" },
	{ ELSE("counted.calls_per_page"),
	  .text = "this host ages many guest pages at once, with {counted.calls_per_page call} into KVM per page, and takes {vm.ns_over_no_vm} times as long as for other memory" },
	{}
};

static const struct key_row reclaim_rows[] = {
	{ .figure = "counted.cold_evicted", "Idle pages evicted" },
	{ .figure = "counted.hot_evicted", "Pages evicted although the guest was using them" },
	{ .figure = "counted.calls_per_evicted_page", "Calls into KVM per page evicted" },
	{ .figure = "counted.locks", "mmu_lock acquisitions for aging" },
	{ .figure = "counted.tlb_flushes_per_evicted_page", "Guest TLB flushes per page evicted", .optional = true },
	{ .figure = "timed.ns_per_evicted_page", "Time to evict a page" },
	{}
};

static const struct conclusion reclaim_conclusions[] = {
	{ IF("counted.hot_evicted/counted.cold_evicted", 0.25),
	  .text = "reclaim on this host often takes pages that the guest is using: it evicted {counted.hot_evicted} of those and {counted.cold_evicted idle page}" },
	{ IF("counted.calls_per_evicted_page", 1),
	  .text = "reclaim on this host mostly finds the guest's idle pages ({counted.cold_evicted} evicted, against {counted.hot_evicted} in use), but needs {counted.calls_per_evicted_page call} into KVM per page evicted" },
	{ ELSE("counted.calls_per_evicted_page"),
	  .text = "reclaim on this host mostly finds the guest's idle pages ({counted.cold_evicted} evicted, against {counted.hot_evicted} in use), with only {counted.calls_per_evicted_page call} into KVM per page evicted" },
	{}
};

static const struct key_row evict_rows[] = {
	{ .figure = "counted.pages_left", "Pages evicted or moved" },
	{ .figure = "counted.tlb_flushes_per_page", "Guest TLB flushes per page" },
	{ .figure = "counted.exits_per_page", "Exits of the running vCPUs per page" },
	{ .figure = "counted.invalidations_per_page", "Invalidations per page" },
	{ .figure = "counted.locks_per_invalidation", "mmu_lock acquisitions per invalidation" },
	{ .figure = "running.ns_per_page", "Time to take a page from a running guest" },
	{ .figure = "vm.ns_per_page", "Time to take a page from an idle guest" },
	{ .figure = "no_vm.ns_per_page", "Time to take a page, with no VM" },
	{}
};

static const struct conclusion evict_conclusions[] = {
	{ IF("counted.tlb_flushes_per_page", 0.5),
	  .text = "this host flushes a guest's TLBs page by page as it takes memory away: {counted.tlb_flushes_per_page time} per page, with {counted.exits_per_page exit}" },
	{ ELSE("counted.tlb_flushes_per_page"),
	  .text = "this host flushes a guest's TLBs once for several pages that it takes away: {counted.tlb_flushes_per_page time} per page, with {counted.exits_per_page exit}" },
	{ ELSE("running.ns_per_page"),
	  .text = "this host needs {running.ns_per_page} to take a page from a running guest" },
	{ ELSE("vm.ns_per_page"),
	  .text = "this host needs {vm.ns_per_page} to take a page from an idle guest" },
	{ ELSE("no_vm.ns_per_page"),
	  .text = "this host needs {no_vm.ns_per_page} to take a page from a process with no VM" },
	{}
};

static const struct key_row fleet_rows[] = {
	{ .figure = "chase.accesses_per_s", "Accesses per second, by all guests" },
	{ .figure = "chase.refaults_per_access", "Pages brought back from swap per access" },
	{ .figure = "chase.tlb_flushes_per_evicted_page", "Guest TLB flushes per page evicted", .optional = true },
	{ .figure = "chase.exits_per_evicted_page", "Guest exits per page evicted", .optional = true },
	{}
};

static const struct conclusion fleet_conclusions[] = {
	{ ELSE("chase.refaults_per_access"),
	  .text = "under this memory limit the host brings back {chase.refaults_per_access page} from swap per access, and its guests make {chase.accesses_per_s} accesses per second" },
	{}
};

static const struct key_row numa_rows[] = {
	{ .figure = "balancing.scans", "Scans by NUMA balancing" },
	{ .figure = "balancing.refaults_per_fixed_page", "Faults per page that cannot move" },
	{ .figure = "balancing.faults_per_movable_page", "Faults per page that can move", .optional = true },
	{ .figure = "balancing.moved_per_movable_page", "Share of the movable pages that followed the guest", .optional = true },
	{}
};

static const struct conclusion numa_conclusions[] = {
	{ IF("balancing.refaults_per_fixed_page", MANY),
	  .text = "NUMA balancing stalls this host's guests on pages that it cannot move: each took {balancing.refaults_per_fixed_page fault} in {balancing.scans scan}" },
	{ ELSE("balancing.refaults_per_fixed_page"),
	  .text = "NUMA balancing hardly stalls this host's guests on pages that it cannot move: each took {balancing.refaults_per_fixed_page fault} in {balancing.scans scan}" },
	{}
};

static const struct key_row swapin_rows[] = {
	{ .figure = "read.faults_per_page", "Faults per page read" },
	{ .figure = "read.async_faults_per_page", "Asynchronous faults per page read" },
	{ .figure = "read.copies_per_page", "Copies made per page read", .optional = true },
	{ .figure = "read.events_per_page", "Writes reported per page read", .optional = true },
	{}
};

/* Only an asynchronous fault can mistake a read for a write. */
#define TOO_FEW_WAITED \
	"with {read.async_faults_per_page asynchronous fault} per page, too few reads waited for swap to tell how this host treats them; --loop-swap makes them wait"

static const struct conclusion swapin_conclusions[] = {
	{ IF("read.copies_per_page/read.async_faults_per_page", 0.5), WITH("pages", "shared"),
	  .text = "this host treats a guest's read of a swapped page as a write, and copies {read.copies_per_page page} per shared page read" },
	{ IF("read.events_per_page/read.async_faults_per_page", 0.5), WITH("pages", "protected"),
	  .text = "this host treats a guest's read of a swapped page as a write, and reports {read.events_per_page write} per protected page read" },
	{ IF("read.faults_per_page", MANY), WITH("pages", "mapped"),
	  .text = "write protection stalls this host's guests even when they only read, with {read.faults_per_page fault} per page" },
	{ IF("read.async_faults_per_page", MANY), WITH("pages", "shared"),
	  .text = "this host treats a guest's read of a swapped page as a read, and copies {read.copies_per_page page} per shared page read" },
	{ IF("read.async_faults_per_page", MANY), WITH("pages", "protected"),
	  .text = "this host treats a guest's read of a swapped page as a read, and reports {read.events_per_page write} per protected page read" },
	{ ELSE("read.async_faults_per_page"), WITH("pages", "shared"), .text = TOO_FEW_WAITED },
	{ ELSE("read.async_faults_per_page"), WITH("pages", "protected"), .text = TOO_FEW_WAITED },
	{ ELSE("read.faults_per_page"), WITH("pages", "mapped"),
	  .text = "write protection hardly stalls a guest's reads on this host: they take {read.faults_per_page fault} per page" },
	{}
};

#define BENCHMARK(name) \
	.scenario = #name, .rows = name##_rows, .conclusions = name##_conclusions

const struct benchmark benchmarks[] = {
	/* The workloads have a snapshot and a restore too, with other phases. */
	{ BENCHMARK(snapshot), .parameter = "access" },
	{ BENCHMARK(mprotect) },
	{ BENCHMARK(protect) },
	{ BENCHMARK(restore), .parameter = "order" },
	{ BENCHMARK(relocate) },
	{ BENCHMARK(track) },
	{ BENCHMARK(boundary) },
	{ BENCHMARK(balloon) },
	{ BENCHMARK(contend) },
	{ BENCHMARK(fault) },
	{ BENCHMARK(aging) },
	{ BENCHMARK(reclaim) },
	{ BENCHMARK(evict) },
	{ BENCHMARK(fleet) },
	{ BENCHMARK(numa) },
	{ BENCHMARK(swapin) },
	{}
};

const struct term phase_terms[] = {
	{ "after_arm", "after tracking is armed" },
	{ "after_one_release", "after one release" },
	{ "after_protect", "after write protection" },
	{ "after_release", "after the release" },
	{ "alone", "guest idle" },
	{ "arm", "arming the tracking" },
	{ "both_after_r_to_rw", "reading and writing, writable again" },
	{ "contended", "guest faulting" },
	{ "control", "undisturbed" },
	{ "discarding", "while discarding" },
	{ "faults_alone", "faulting undisturbed" },
	{ "faults_while_aging", "faulting during aging" },
	{ "live", "live snapshot" },
	{ "no_vm", "with no VM" },
	{ "r_to_rw", "restoring write access" },
	{ "read_after", "reading afterwards" },
	{ "read_after_r_to_rw", "reading, writable again" },
	{ "read_after_rw_to_r", "reading, now read-only" },
	{ "read_resident", "reading resident pages" },
	{ "read_resident_counted", "reading resident pages, counted" },
	{ "running", "guest running" },
	{ "rw_to_r", "removing write access" },
	{ "rw_to_rwx", "adding execute access" },
	{ "snapshot", "during the snapshot" },
	{ "unprotect_writable", "needless unprotect" },
	{ "vm", "with a VM" },
	{ "whole", "in all" },
	{ "write_after", "writing afterwards" },
	{ "write_after_counted", "writing afterwards, counted" },
	{ "write_after_rw_to_rwx", "writing, now executable" },
	{ "write_after_unprotect", "writing after unprotect" },
	{ "write_fresh", "writing fresh pages" },
	{ "write_fresh_counted", "writing fresh pages, counted" },
	{ "write_resident", "writing resident pages" },
	{ "write_resident_counted", "writing resident pages, counted" },
	{}
};

const struct term metric_terms[] = {
	{ "accesses_per_s", "accesses per second" },
	{ "aging_ns", "aging time" },
	{ "balloon_bytes", "moved by the balloon" },
	{ "cold_evicted", "idle pages evicted" },
	{ "downtime_ns", "downtime" },
	{ "elapsed_ns", "time" },
	{ "excess_faults", "faults beyond pages written" },
	{ "exits_per_evicted_page", "exits per evicted page" },
	{ "extra_bytes", "memory beyond guest RAM" },
	{ "fault_ns", "time per fault" },
	{ "faults_per_s", "faults per second" },
	{ "hot_evicted", "used pages evicted" },
	{ "inval_numa", "invalidations by NUMA scans" },
	{ "inval_skipped", "invalidations skipped" },
	{ "inval_split_kept", "splits that kept mappings" },
	{ "inval_write_protected", "write-protected in place" },
	{ "invalidation_ns", "time to invalidate" },
	{ "irq_exits_per_evicted_page", "exits for interrupts per evicted page" },
	{ "mapped_around_per_page", "mapped ahead per page" },
	{ "max_ns", "highest latency" },
	{ "mean_ns", "mean latency" },
	{ "mean_ns_over_no_vm", "mean time relative to no VM" },
	{ "mean_ns_per_page", "mean time per page" },
	{ "ns_over_no_vm", "time relative to no VM" },
	{ "ns_per_evicted_page", "time per evicted page" },
	{ "ns_per_page", "time per page" },
	{ "ops_per_s", "operations per second" },
	{ "p50_ns", "median latency" },
	{ "p999_ns", "p99.9 latency" },
	{ "p99_ns", "p99 latency" },
	{ "pages_left", "pages evicted or moved" },
	{ "read_idle_ns", "time to read idle memory" },
	{ "reclaim_cpu_ns", "CPU time in reclaim" },
	{ "retries_locked", "retries under mmu_lock" },
	{ "sent_bytes", "sent" },
	{ "stage2_pages_zapped", "pages unmapped" },
	{ "swap_in_pages", "pages swapped in" },
	{ "swap_out_pages", "pages swapped out" },
	{ "tlb_flushes", "TLB flushes" },
	{ "tlb_flushes_per_call", "TLB flushes per call" },
	{ "tlb_flushes_per_evicted_page", "TLB flushes per evicted page" },
	{ "tlb_flushes_per_page", "TLB flushes per page" },
	{ "tlb_flushes_per_s", "TLB flushes per second" },
	{ "write_idle_ns", "time to write idle memory" },
	{}
};

const struct value_term value_terms[] = {
	{ "access", "both", "reading and writing" },
	{ "access", "read", "reading" },
	{ "access", "write", "writing" },
	{ "backing", "anon", "anonymous memory" },
	{ "backing", "file", "shared file" },
	{ "backing", "hugetlb", "hugetlb pages" },
	{ "backing", "hugetlb_shared", "shared hugetlb pages" },
	{ "backing", "memfd", "shared memfd" },
	{ "backing", "memfd_thp", "huge pages of a memfd" },
	{ "backing", "thp", "transparent huge pages" },
	{ "by", "compaction", "moved by compaction" },
	{ "by", "lru", "reclaimed by the classic LRU" },
	{ "by", "merging", "merged by KSM" },
	{ "by", "mglru", "reclaimed by MGLRU" },
	{ "by", "migration", "moved to another node" },
	{ "by", "move_pages", "move_pages()" },
	{ "by", "mprotect", "mprotect()" },
	{ "by", "pageout", "MADV_PAGEOUT" },
	{ "by", "uffd", "userfaultfd" },
	{ "by", "writeback", "written back" },
	{ "call", "dontneed", "MADV_DONTNEED" },
	{ "call", "madvise", "MADV_DONTDUMP" },
	{ "call", "mmap", "mmap(MAP_FIXED)" },
	{ "call", "mprotect", "mprotect()" },
	{ "call", "munmap", "munmap()" },
	{ "discard", "dontneed", "MADV_DONTNEED" },
	{ "discard", "mmap", "mmap(MAP_FIXED)" },
	{ "from", "kvm", "invalidated by KVM" },
	{ "from", "mm", "MADV_DONTNEED" },
	{ "hot", "half", "first half in use" },
	{ "hot", "scattered", "a scattered half in use" },
	{ "layout", "blocks", "every other block merged" },
	{ "layout", "interleaved", "every other page merged" },
	{ "layout", "merged", "all pages merged" },
	{ "layout", "pinned", "first half pinned" },
	{ "method", "rand-set", "stress-ng rand-set" },
	{ "method", "read64", "stress-ng read64" },
	{ "method", "scan", "PAGEMAP_SCAN" },
	{ "method", "soft-dirty", "soft-dirty bits" },
	{ "method", "uffd", "userfaultfd" },
	{ "method", "write64", "stress-ng write64" },
	{ "nested", "huge", "nested on huge pages" },
	{ "nested", "small", "nested on small pages" },
	{ "order", "backward", "backward" },
	{ "order", "forward", "forward" },
	{ "order", "random", "in random order" },
	{ "page", "fixed", "always the same page" },
	{ "page", "moving", "another page each time" },
	{ "pages", "mapped", "protected and resident" },
	{ "pages", "protected", "protected and swapped" },
	{ "pages", "shared", "shared and swapped" },
	{ "period_ms", "0", "scans at the kernel's pace" },
	{ "place", "far", "in another slot" },
	{ "place", "near", "between the guest's pages" },
	{ "seconds", "0", "no minimum time" },
	{ "source", "anon", "anonymous memory" },
	{ "source", "continue", "UFFDIO_CONTINUE" },
	{ "source", "copy", "UFFDIO_COPY" },
	{ "source", "file", "private file" },
	{ "source", "memfd", "shared memfd" },
	{ "stride", "1", "every page" },
	{ "writes", "all", "then writing every page" },
	{}
};

const struct number_term number_terms[] = {
	{ "chunk", NUMBER_SIZE, "", " at a time" },
	{ "every", NUMBER_PLAIN, "one page in ", " written" },
	{ "evict", NUMBER_PLAIN, "limit lowered by ", "%" },
	{ "folio", NUMBER_SIZE, "folios of ", "" },
	{ "laps", NUMBER_COUNT, "", "lap" },
	{ "limit", NUMBER_SIZE, "limited to ", "" },
	{ "pages", NUMBER_COUNT, "", "page" },
	{ "period_ms", NUMBER_PLAIN, "a scan every ", " ms" },
	{ "resident", NUMBER_PLAIN, "", "% resident" },
	{ "rounds", NUMBER_COUNT, "", "round" },
	{ "seconds", NUMBER_COUNT, "at least ", "second" },
	{ "size", NUMBER_SIZE, "", "" },
	{ "steps", NUMBER_COUNT, "", "step" },
	{ "stride", NUMBER_PLAIN, "one page in ", "" },
	{ "threads", NUMBER_COUNT, "", "thread" },
	{ "vcpus", NUMBER_COUNT, "", "vCPU" },
	{ "vms", NUMBER_COUNT, "", "VM" },
	{}
};
/* clang-format on */
