/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A guest fault against invalidations, after virt/kvm/retry.c.
 *
 * There are two pages, and a fault maps the first or both. Two threads replace
 * one page at a time, and a third changes a translation without naming a range.
 * The second stage must never hold a page that the host has given up.
 *
 * A window with a slot of its own closes step by step, also while the reader
 * holds mmu_lock. One in the shared slot closes under the lock, as every window
 * does with kvm.lockless_close off. The checks before the lock are left out: all
 * they can do is start the fault again.
 *
 * The reader is a fault. With PEEK it looks its page up under mmu_lock and has
 * no sample, and with CACHE it is the refresh of a pfn cache.
 *
 * Memory is sequentially consistent. Each ORDER_* macro swaps two steps that a
 * barrier keeps apart, or drops the check that it serves. Each RETRY_* and
 * WINDOW_* macro makes the mistake of the mutant with that name. Each WITNESS_*
 * macro asserts that something never happens, which has to be false.
 */
#define LOG_SIZE 2
#define SEQ_MASK 7
#define FIRST_SEQ 6 /* so that the sequence wraps */
#define NR_INVALIDATIONS 3
#define NR_WINDOWS 3
#define SHARED 0

#define next(value) (((value) + 1) & SEQ_MASK)
#define since(sample, value) (((value) + SEQ_MASK + 1 - (sample)) & SEQ_MASK)

/* Sets of pages, a bit for each. */
#define PAGE(n) (1 << (n))
#define ALL_PAGES 3
byte mapped;	/* in the second stage, or in the cache */
byte outdated = ALL_PAGES; /* unless the reader has looked them up since */

bool mmu_lock, mn_lock;
byte seq = FIRST_SEQ, in_progress, open_hull;
byte nr_started;

/* The retry log. */
byte open_slots;
byte gfns[NR_WINDOWS], hvas[NR_WINDOWS];
byte closed[LOG_SIZE];
#define is_open(window) ((open_slots >> (window)) & 1)
#define nr_open (is_open(0) + is_open(1) + is_open(2))
#define open_gfns(set) (((set) & 1 -> gfns[0] : 0) | \
			((set) & 2 -> gfns[1] : 0) | ((set) & 4 -> gfns[2] : 0))

/* For the cache, which is of page 0. */
byte nr_active, nr_claimed;
bool hit, ended;

inline replace(page)
{
	assert(!(mapped & PAGE(page)));
	outdated = outdated | PAGE(page)
}

inline install(pages)
{
	assert(!(outdated & pages));
	mapped = mapped | pages
}

inline open_window(window, page)
{
	open_hull = (in_progress -> open_hull : 0) | PAGE(page);
	in_progress++;
#ifdef RETRY_OPEN_OVERWRITTEN
	gfns[window] = PAGE(page);
#else
	gfns[window] = (is_open(window) -> gfns[window] : 0) | PAGE(page);
#endif
	open_slots = open_slots | (1 << window)
}

inline log_window(window, value)
{
#if defined(RETRY_FINISHED_FORGOTTEN)
	closed[(value) % LOG_SIZE] = 0
#elif defined(RETRY_SPILL_FORGOTTEN)
	closed[(value) % LOG_SIZE] = (window == SHARED -> 0 : gfns[window])
#else
	closed[(value) % LOG_SIZE] = gfns[window]
#endif
}

inline clear_slot(window)
{
	if
#ifndef WINDOW_SHARED_CLOSED_EARLY
	:: window == SHARED && in_progress != nr_open
#endif
#ifdef WINDOW_WRONG_SLOT
	:: window == 2 && is_open(1) -> open_slots = open_slots & ~2
#endif
	:: else -> open_slots = open_slots & ~(1 << window)
	fi
}

inline close_window(window)
{
#if defined(ORDER_RING_LATE)
	seq = next(seq);
	d_step { clear_slot(window) };
	log_window(window, seq);
	in_progress--
#elif defined(ORDER_SLOT_EARLY)
	log_window(window, next(seq));
	d_step { clear_slot(window) };
	seq = next(seq);
	in_progress--
#elif defined(ORDER_COUNT_EARLY)
	log_window(window, next(seq));
	in_progress--;
	seq = next(seq);
	open_slots = open_slots & ~(1 << window)
#else
	log_window(window, next(seq));
	seq = next(seq);
	d_step { clear_slot(window) };
	in_progress--
#endif
}

active [2] proctype invalidate()
{
	byte page, window;

end:	do
	:: atomic {
		nr_started < NR_INVALIDATIONS && !mmu_lock && !mn_lock;
		nr_started++;
		if
		:: page = 0
		:: page = 1
		fi;
		if
		:: window = _pid + 1
		:: window = SHARED
		fi;
#ifdef CACHE
		nr_active++;
		nr_claimed = nr_claimed + (window != SHARED);
		hvas[window] = PAGE(page)
	   };
	   d_step {
#ifndef WINDOW_CACHE_HIT_IGNORED
		hit = hit || (page == 0 && !mapped);
#endif
		mapped = mapped & ~PAGE(page)
	   };
	   d_step { replace(page) };
	   d_step {
		nr_active--;
		nr_claimed = nr_claimed - (window != SHARED);
		hvas[window] = 0;
		ended = true;
		page = 0;
		window = 0
	   }
#else
		open_window(window, page)
	   };
	   /* The zap may yield the lock first. */
	   d_step { !mmu_lock; mapped = mapped & ~PAGE(page) };
	   d_step { replace(page); page = 0 };
	   if
	   :: atomic {
		window == SHARED && !mmu_lock && !mn_lock;
		close_window(window)
	      }
	   :: d_step { window != SHARED && !mn_lock; mn_lock = true };
	      close_window(window);
	      d_step { mn_lock = false; window = 0 }
	   fi
#endif
	od
}

#ifdef CACHE
/* hva_to_pfn_retry() */
active proctype refresh()
{
	bool covered;

	d_step { hit = false; ended = false };
#ifdef WINDOW_CACHE_OPEN_IGNORED
	skip;
#else
	covered = nr_active != nr_claimed || ((hvas[1] | hvas[2]) & PAGE(0));
#endif
	outdated = 0; /* the lookup */
	d_step {
		if
		/* 7.3 then asks the stock test too. It never disagrees. */
		:: covered || hit -> assert(nr_active || ended)
		:: else ->
#ifdef WITNESS_OUTLIVES
			assert(!nr_active);
#endif
			install(PAGE(0))
		fi
	}
}
#else
/* kvm_mmu_invalidate_faults() */
active proctype bump()
{
end:	d_step {
		nr_started < NR_INVALIDATIONS && !mmu_lock && !mn_lock;
		nr_started++;
		mapped = 0;
		replace(0);
		seq = next(seq);
#ifdef RETRY_BUMP_IGNORED
		closed[seq % LOG_SIZE] = 0
#else
		closed[seq % LOG_SIZE] = ALL_PAGES
#endif
	}
}

/* The hull and the slots' gfns cannot change while the reader holds mmu_lock. */
inline judge_open(pages, stale)
{
	if
	:: in_progress && (open_hull & pages) ->
		stale = (open_gfns(open_slots) & pages) != 0
	:: else
	fi
}

inline judge_closed(sample, now, pages, stale)
{
#ifndef RETRY_OVERFLOW_TRUSTED
	stale = since(sample, now) >= LOG_SIZE;
#endif
	do
	:: d_step {
		!stale && now != sample;
		stale = (closed[now % LOG_SIZE] & pages) != 0;
		now = (now + SEQ_MASK) & SEQ_MASK
	   }
	:: else -> break
	od;
#if !defined(RETRY_OVERFLOW_TRUSTED) && !defined(ORDER_LAP_UNCHECKED)
	stale = stale || since(sample, seq) >= LOG_SIZE
#else
	skip
#endif
}

inline judge_fault(sample, pages, stale)
{
#ifdef WINDOW_SEQUENCE_FIRST
	now = seq;
	judge_open(pages, stale);
#else
	judge_open(pages, stale);
	now = seq;
#endif
	if
	:: !stale && now != sample -> judge_closed(sample, now, pages, stale)
	:: else
	fi
}

active proctype fault()
{
	byte pages, sample, now, at_lock;
	bool stale;

	if
	:: pages = PAGE(0)
	:: pages = ALL_PAGES
	fi;
#ifdef PEEK
	mmu_lock = true;
#ifdef ORDER_LOOKUP_FIRST
	outdated = 0;
	judge_open(pages, stale);
#else
	judge_open(pages, stale);
	outdated = 0;
#endif
#else
	sample = seq;
	outdated = 0; /* the lookup */
	d_step {
		mmu_lock = true;
#ifdef WITNESS_CLOSES_UNDER_LOCK
		at_lock = seq
#endif
	};
#ifdef RETRY_HUGE_EXTENT_UNCHECKED
	judge_fault(sample, PAGE(0), stale);
#else
	judge_fault(sample, pages, stale);
#endif
#endif
	d_step {
		if
		:: stale
		:: else ->
#ifdef WITNESS_OUTLIVES
			assert(seq == sample);
#endif
#ifdef WITNESS_CLOSES_UNDER_LOCK
			assert(seq == at_lock);
#endif
			install(pages)
		fi;
		mmu_lock = false;
		outdated = ALL_PAGES;
		stale = false;
		pages = 0;
		sample = 0;
		now = 0
	}
}
#endif
