/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Late flushes against the way that x86 dirties a folio in Linux 6.12.
 *
 * late_flush.pml holds for both bases, and covers the account of what is owed.
 * But 6.12 dirties a folio only when a dirty entry is cleaned or zapped, and the
 * guest can write through its TLB after that. Here one page is reclaimed, is
 * zapped in passing by another batch, and is cleaned by writeback and by
 * MADV_FREE, in any order. The host's entry is always clean, which is the worse
 * case. Each of these macros puts one mistake in:
 *
 *	LATE_ZAP_FORGETS	a late zap does not dirty the folio
 *	CLEANING_FORGETS	nor does cleaning an entry that stays
 *	WRITEBACK_UNLOCKED	writeback does not wait for the folio's lock
 *	LAZY_FREE_UNPAID	MADV_FREE's invalidation does not pay
 */

/* An entry is writable. A TLB can write without a walk only if it is DIRTY. */
#define NONE		0
#define CLEAN		1
#define DIRTY		2

bool mapped = true;
byte spte, tlb;
bool folio_locked, folio_dirty, freed;
byte windows;			/* invalidations that are open */
bool mmu_lock, owed;

/* The guest has written, and nothing has saved the page or given it up since. */
bool unsaved;

inline take(lock)
{
	atomic { !lock -> lock = true }
}

inline pay()
{
	d_step { tlb = (owed -> NONE : tlb); owed = false }
}

/* The entry changes first, and the folio learns of it afterwards. */
inline set_spte(value, tells_folio)
{
	d_step { was = spte; spte = (spte == NONE -> NONE : value) }
	folio_dirty = folio_dirty || (was == DIRTY && tells_folio)
}

#ifdef LATE_ZAP_FORGETS
#define LATE_ZAP_TELLS	false
#else
#define LATE_ZAP_TELLS	true
#endif

inline start_late()
{
	windows++;
	take(mmu_lock);
	set_spte(NONE, LATE_ZAP_TELLS);
	owed = owed || was != NONE;
	mmu_lock = false
}

/* This flushes only if it finds an entry. */
inline start()
{
	windows++;
	take(mmu_lock);
	set_spte(NONE, true);
	tlb = (was == NONE -> tlb : NONE);
	mmu_lock = false
}

inline clean_folio()
{
	d_step { folio_dirty = false; unsaved = false }
}

active proctype guest()
{
end:	do
	:: d_step { !mapped && !folio_locked && !freed -> mapped = true }
	:: d_step { mapped && !mmu_lock && !windows && spte == NONE -> spte = CLEAN }
	:: d_step { spte != NONE -> spte = DIRTY; tlb = DIRTY }
	:: d_step { tlb == DIRTY -> unsaved = true }
	od
}

active proctype reclaimer()
{
	byte was;
	bool no_write_lost;

	take(folio_locked);
	if
	:: start_late()
	/* A lazily freed folio joins no batch. */
	:: start(); pay()
	fi;
	mapped = false;
	windows--;
	pay();
	folio_locked = false;

	/* The late pass frees a folio that is clean, and writes out any other. */
	take(folio_locked);
	d_step {
		no_write_lost = mapped || (tlb == NONE && (folio_dirty || !unsaved));
		assert(no_write_lost);
		freed = !mapped
	}
	folio_locked = false
}

/* The reverse map leads it to this page, whose folio it has not locked. */
active proctype other_batch()
{
	byte was;

	start_late();
	windows--;
	pay()
}

#ifdef CLEANING_FORGETS
#define CLEANING_TELLS	false
#else
#define CLEANING_TELLS	true
#endif

/* A repeated fault, or aging without A/D bits. Neither flushes. */
active proctype entry_cleaner()
{
	byte was;

	take(mmu_lock);
	set_spte(CLEAN, CLEANING_TELLS);
	mmu_lock = false
}

/* A folio that is not mapped leads to no invalidation. */
active proctype writeback()
{
	byte was;

#ifndef WRITEBACK_UNLOCKED
	take(folio_locked);
#endif
	if
	:: mapped -> start(); pay(); clean_folio(); windows--
	:: d_step { !mapped -> clean_folio() }
	fi;
#ifndef WRITEBACK_UNLOCKED
	folio_locked = false
#endif
}

active proctype lazy_free()
{
	byte was;

	start();
#ifndef LAZY_FREE_UNPAID
	pay();
#endif
	if
	:: d_step { mapped && !folio_locked -> clean_folio() }
	:: true
	fi;
	windows--
}
