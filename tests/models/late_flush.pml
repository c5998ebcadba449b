/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Late flushes against everything that relies on a guest's TLB being clean.
 *
 * The VM has two pages, and each has a reclaimer that unmaps it late, pays, and
 * then writes it out, copies it, frees it or keeps it. Meanwhile the guest
 * faults and fills its TLB whenever it likes, and one other change is made to
 * page 0. Like the kernel's, each change flushes only if it finds an entry.
 *
 * Memory is sequentially consistent here, so the model says nothing of
 * barriers, and a fault is one step, since retry.pml covers the rest. Each of
 * these macros puts one mistake in:
 *
 *	UNPAID=PATH		that path, of those listed below, does not pay
 *	PAY_WITH_HOST		a batch pays only if the host's entry was dirty
 *	PAY_OWN_ZAPS		a batch pays only if it has zapped something
 *	PAY_BEFORE_LOCK		an invalidation pays before it takes mmu_lock
 *	OWED_AFTER_UNLOCK	the debt is recorded once mmu_lock is dropped
 *	LATE_WHILE_LOGGING	a slot that is dirty-logged is flushed late too
 *	PAID_EARLY		the debt is marked paid before the flush is done
 *	SAMPLED_LATE		what is marked paid is read after the flush
 */

#define WRITE_OUT	1
#define COPY		2
#define FREE		3
#define REFAULT		4
#define INVALIDATION	5
#define LOGGING		6
#define TRACKING	7
#define DELETION	8

#ifndef UNPAID
#define UNPAID		0
#endif

#define MAY_GO_TO(path)	(UNPAID == path || !UNPAID || UNPAID > REFAULT)

#define NR_PAGES	2

/* What an entry grants. */
#define NONE		0
#define READ		1
#define WRITE		2

byte host[NR_PAGES] = WRITE;
byte spte[NR_PAGES] = WRITE;
byte tlb[NR_PAGES];
bool folio_locked[NR_PAGES];
byte windows[NR_PAGES];		/* invalidations that are open */
bool mmu_lock;
byte owed, paid;

/* The other change, as KVM's fault handler sees it. */
bool protected, logging, tracked, deleted;
bool logged;			/* page 0 is in the dirty log */

/* Whoever made that change has been told that it is in force. */
byte promised;

inline lock()
{
	atomic { !mmu_lock -> mmu_lock = true }
}

inline unlock()
{
	mmu_lock = false
}

inline flush()
{
	d_step { tlb[0] = NONE; tlb[1] = NONE }
}

inline mark_paid()
{
	d_step { paid = (seen > paid -> seen : paid) }
}

inline pay()
{
	seen = owed;
	if
	:: seen > paid ->
#if defined(PAID_EARLY)
		mark_paid();
		flush()
#elif defined(SAMPLED_LATE)
		flush();
		seen = owed;
		mark_paid()
#else
		flush();
		mark_paid()
#endif
	:: else
	fi;
	seen = 0
}

inline pay_for(path)
{
	if
	:: path != UNPAID -> pay()
	:: else
	fi
}

#ifdef LATE_WHILE_LOGGING
#define MAY_BE_LATE	true
#else
#define MAY_BE_LATE	(!logging)
#endif

/* range_start() with MMU_NOTIFIER_RANGE_LATE_FLUSH. */
inline start_late(target)
{
	windows[target]++;
	lock();
	if
	:: spte[target] != NONE && MAY_BE_LATE ->
		d_step { spte[target] = NONE; zapped = true }
#ifdef OWED_AFTER_UNLOCK
		unlock();
		owed++
#else
		owed++;
		unlock()
#endif
	:: spte[target] != NONE && !MAY_BE_LATE ->
		spte[target] = NONE;
		flush();
		unlock()
	:: else ->
		unlock()
	fi
}

active [NR_PAGES] proctype reclaimer()
{
	byte page = _pid, seen;
	bool zapped, written_out_whole, copied_whole, freed_unreachable;

	folio_locked[page] = true;

	/*
	 * The reverse map also leads to addresses at which a folio has been
	 * replaced by a copy. That page is zapped, though it is not locked and
	 * stays mapped in the host.
	 */
	if
	:: page == 1 -> start_late(0); windows[0]--
	:: true
	fi;

	start_late(page);
	host[page] = NONE;
	windows[page]--;

#if defined(PAY_WITH_HOST)
	/* KVM dirties the folio, so the host's entry may well be clean. */
	if
	:: pay()
	:: true
	fi;
#elif defined(PAY_OWN_ZAPS)
	if
	:: zapped -> pay()
	:: else
	fi;
#elif UNPAID < WRITE_OUT || UNPAID > REFAULT
	pay();
#endif

	/* Any of these may come next. One that skips the payment is tried alone. */
	d_step {
		written_out_whole = !MAY_GO_TO(WRITE_OUT) || tlb[page] != WRITE;
		copied_whole = !MAY_GO_TO(COPY) || tlb[page] != WRITE;
		freed_unreachable = !MAY_GO_TO(FREE) || tlb[page] == NONE;
		assert(written_out_whole);
		assert(copied_whole);
		assert(freed_unreachable);
		zapped = false
	}
	folio_locked[page] = false
}

inline host_fault(page)
{
	d_step {
		host[page] == NONE && !folio_locked[page] ->
		/* This may be another frame, such as a copy of a shared one. */
		one_frame_in_use = tlb[page] == NONE;
		assert(one_frame_in_use);
		host[page] = (page == 0 && protected -> READ : WRITE)
	}
}

inline guest_fault(page, right)
{
	d_step {
		!mmu_lock && !windows[page] && !deleted &&
		spte[page] < right && host[page] >= right &&
		!(page == 0 && right == WRITE && tracked) ->
		spte[page] = right;
		logged = logged || (page == 0 && right == WRITE && logging)
	}
}

/* A stale entry is the worse case, so it is never replaced by a lesser one. */
inline fill_tlb(page)
{
	d_step { tlb[page] < spte[page] -> tlb[page] = spte[page] }
}

active proctype guest()
{
	bool one_frame_in_use = true;

end:	do
	:: host_fault(0)
	:: host_fault(1)
	:: guest_fault(0, READ)
	:: guest_fault(0, WRITE)
	:: guest_fault(1, WRITE)
	:: fill_tlb(0)
	:: fill_tlb(1)
	od
}

inline revoke_write()
{
	if
	:: spte[0] == WRITE -> spte[0] = READ; flush()
	:: else
	fi
}

/* Memslots are swapped only while no window is open. */
inline swap_memslots(change)
{
	d_step { !windows[0] && !windows[1] -> change = true }
}

active proctype changer()
{
	byte seen;

	if
	:: windows[0]++;
#ifdef PAY_BEFORE_LOCK
		pay();
		lock();
#else
		lock();
		pay_for(INVALIDATION);
#endif
		revoke_write();
		unlock();
		d_step {
			protected = true;
			host[0] = (host[0] == WRITE -> READ : host[0])
		}
		windows[0]--;
		promised = INVALIDATION

	:: swap_memslots(logging);
		pay_for(LOGGING);
		lock();
		revoke_write();
		unlock();
		promised = LOGGING;

		/* Fetching the log never pays. */
		lock();
		d_step { promised = 0; logged = false }
		revoke_write();
		unlock();
		promised = LOGGING

	:: lock();
		tracked = true;
		pay_for(TRACKING);
		revoke_write();
		unlock();
		promised = TRACKING

	:: swap_memslots(deleted);
		lock();
		if
		:: spte[0] != NONE || spte[1] != NONE ->
			d_step { spte[0] = NONE; spte[1] = NONE }
			flush()
		:: else
		fi;
		unlock();
		pay_for(DELETION);
		promised = DELETION
	fi
}

/* These hold in every state. */
active proctype properties()
{
	bool protection_holds, every_write_logged, every_write_tracked;
	bool slot_unreachable;

end:	d_step {
		protection_holds = promised != INVALIDATION || tlb[0] != WRITE;
		every_write_logged = promised != LOGGING || tlb[0] != WRITE || logged;
		every_write_tracked = promised != TRACKING || tlb[0] != WRITE;
		slot_unreachable = promised != DELETION || tlb[0] == NONE;
		assert(protection_holds);
		assert(every_write_logged);
		assert(every_write_tracked);
		assert(slot_unreachable)
	}
}
