/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A guest fault against invalidations, after virt/kvm/retry.c in the series for
 * Linux 6.12, whose windows close together and under mmu_lock.
 *
 * Pages 0 and 1 form a huge page, and page 2 lies apart. Two threads replace
 * one page at a time, and a third changes a translation without naming a range.
 * The second stage must never hold a page that the host has given up.
 *
 * A d_step is a hold of mmu_lock. Memory is sequentially consistent. The checks
 * before the lock are left out: all they can do is start the fault again.
 *
 * Each RETRY_* macro makes the mistake of the mutant with that name. WITNESS
 * asserts that no fault outlives an invalidation, which has to be false.
 */
#define HUGE_PAGES 2
#define LOG_SIZE 2
#define SEQ_MASK 7
#define FIRST_SEQ 6 /* so that the sequence wraps */
#define NR_INVALIDATIONS 4

#define age_of(stamp) ((seq + SEQ_MASK + 1 - (stamp)) & SEQ_MASK)
#define seq_after(a, b) (age_of(a) < age_of(b))
#define entry(age) ranges[(head + 2 * LOG_SIZE - 1 - (age)) % LOG_SIZE]

/* Sets of pages, a bit for each. */
#define PAGE(n) (1 << (n))
byte mapped;	/* in the second stage */
byte outdated;	/* replaced since the fault looked them up */

byte seq = FIRST_SEQ, in_progress, hull_start, hull_end;
byte nr_started;

typedef range {
	byte start;
	byte end;
	byte closed_at = FIRST_SEQ
};
range ranges[LOG_SIZE];
byte head, nr_open, horizon = FIRST_SEQ;

hidden byte i;

inline log_open(page)
{
#ifndef RETRY_OVERFLOW_TRUSTED
	if
	:: nr_open < LOG_SIZE && seq_after(ranges[head].closed_at, horizon) ->
		horizon = ranges[head].closed_at
	:: else
	fi;
#endif
	ranges[head].start = page;
	ranges[head].end = page + 1;
	head = (head + 1) % LOG_SIZE;
	if
#ifdef RETRY_OPEN_OVERWRITTEN
	:: nr_open < LOG_SIZE -> nr_open++
#else
	:: nr_open <= LOG_SIZE -> nr_open++
#endif
	:: else
	fi
}

inline log_close()
{
#ifndef RETRY_SPILL_FORGOTTEN
	horizon = (nr_open > LOG_SIZE -> seq : horizon);
#endif
#ifndef RETRY_FINISHED_FORGOTTEN
	for (i : 0 .. LOG_SIZE - 1) {
		entry(i).closed_at = (i < nr_open -> seq : entry(i).closed_at)
	}
#endif
	nr_open = 0
}

inline log_test(sample, first, last, stale)
{
	stale = nr_open > LOG_SIZE || seq_after(horizon, sample);
	for (i : 0 .. LOG_SIZE - 1) {
		if
		:: i >= nr_open && !seq_after(entry(i).closed_at, sample) ->
			break
		:: else ->
			stale = stale ||
				(first < entry(i).end && last >= entry(i).start)
		fi
	}
}

inline fault_is_stale(sample, first, last, stale)
{
	if
	:: seq == sample &&
	   !(in_progress && first < hull_end && last >= hull_start) ->
		stale = false
	:: else ->
		log_test(sample, first, last, stale)
	fi
}

inline replace(page)
{
	assert(!(mapped & PAGE(page)));
	outdated = outdated | PAGE(page)
}

inline choose(page)
{
	if
	:: page = 0
	:: page = 1
	:: page = 2
	fi
}

active [2] proctype invalidate()
{
	byte page;

end:	do
	:: atomic {
		nr_started < NR_INVALIDATIONS;
		nr_started++;
		choose(page);
		d_step {
			hull_start = (in_progress && hull_start < page ->
					hull_start : page);
			hull_end = (in_progress && hull_end > page ->
					hull_end : page + 1);
			in_progress++;
			log_open(page)
		}
	   };
	   /* The zap may yield the lock first. */
	   mapped = mapped & ~PAGE(page);
	   d_step { replace(page) };
	   d_step {
		seq = (seq + 1) & SEQ_MASK;
		in_progress--;
		if
		:: !in_progress -> log_close(); hull_start = 0; hull_end = 0
		:: else
		fi;
		page = 0
	   }
	od
}

/* kvm_mmu_invalidate_faults() */
active proctype bump()
{
	d_step {
		mapped = 0;
		replace(0);
		seq = (seq + 1) & SEQ_MASK;
#ifndef RETRY_BUMP_IGNORED
		horizon = seq
#endif
	}
}

active proctype fault()
{
	byte page, first, last, pages, sample;
	bool stale;

	atomic {
		choose(page);
		if
		:: first = page; last = page
		:: page < HUGE_PAGES -> first = 0; last = HUGE_PAGES - 1
		fi;
		pages = PAGE(first) | PAGE(last)
	};
	sample = seq;
	outdated = 0; /* the lookup */
	d_step {
#ifdef RETRY_HUGE_EXTENT_UNCHECKED
		fault_is_stale(sample, page, page, stale);
#else
		fault_is_stale(sample, first, last, stale);
#endif
		if
		:: stale
		:: else ->
			assert(!(outdated & pages));
#ifdef WITNESS
			assert(seq == sample);
#endif
			mapped = mapped | pages
		fi
	}
}
