/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Lockless aging against everything else that touches a second-stage table.
 *
 * The VM has one last-level table with one entry. The ager takes no lock; the
 * zapper and the fault handler exclude each other with mmu_lock; the guest's
 * hardware sets the accessed and dirty bits whenever it likes. A table that has
 * been freed goes to another VM, which may use it at once.
 *
 * Memory is sequentially consistent here, so the model says nothing of
 * barriers. Each of these macros puts one mistake in:
 *
 *	NO_GRACE_PERIOD	a table is freed as soon as it is unlinked
 *	PLAIN_STORE	the ager stores the entry that it read, less the bit
 *	BLIND_CLEAR	the ager clears the bit atomically, whatever the entry is
 *	SEPARATE_TEST	the ager tests first, and clears in a second step
 */

#define PRESENT		1
#define ACCESSED	2
#define DIRTY		4
#define OTHER_PAGE	8

/*
 * What is not a present leaf may use the accessed bit for something else: x86's
 * frozen and MMIO entries do, and so does a table pointer on powerpc.
 */
#define MARKER		(16 | ACCESSED)

#define FOREIGN_LEAF	(PRESENT | ACCESSED | 32)

#define NR_PASSES	2
#define NR_ZAPS		2

byte entry = PRESENT;
bool linked = true;		/* the table can be reached from the root */
bool freed;
bool mmu_lock;
bool in_reader;			/* the ager is in its RCU read-side section */
bool holds_up_grace;		/* and has been since the table was unlinked */

/* What the properties are checked against. No process acts on these. */
byte should_be = PRESENT;	/* the entry, but for a leaf's accessed bit */
bool unreported;		/* an access that no pass has returned yet */
bool ever_accessed;

inline lock()
{
	atomic { !mmu_lock -> mmu_lock = true }
}

inline unlock()
{
	mmu_lock = false
}

/* Taking a mapping away takes its accessed bit with it, as in the kernel. */
inline set_entry(value)
{
	d_step {
		entry = value;
		should_be = value;
		unreported = false
	}
}

inline check_table_is_ours()
{
	assert(!freed)
}

inline report_young()
{
	assert(ever_accessed);
	unreported = false
}

active proctype ager()
{
	byte pass, seen;

	for (pass : 1 .. NR_PASSES) {
		in_reader = true;
		if
		:: !linked
		:: linked ->
			d_step { check_table_is_ours(); seen = entry }
#ifdef SEPARATE_TEST
			if
			:: (seen & PRESENT) && (seen & ACCESSED) -> report_young()
			:: else
			fi;
			d_step { check_table_is_ours(); seen = entry }
#endif
			if
			:: (seen & PRESENT) && (seen & ACCESSED) ->
				d_step {
					check_table_is_ours();
#if defined(PLAIN_STORE)
					entry = seen & ~ACCESSED;
#elif defined(BLIND_CLEAR)
					entry = entry & ~ACCESSED;
#else
					/* A lost race means young, with no retry. */
					if
					:: entry == seen -> entry = seen & ~ACCESSED
					:: else
					fi;
#endif
#ifndef SEPARATE_TEST
					report_young()
#endif
				}
			:: else
			fi
		fi;
		d_step { in_reader = false; holds_up_grace = false; seen = 0 }
	}
}

/* A TLB hit sets no bit, and is the same as no access. */
active proctype guest()
{
end:	do
	:: d_step {
		linked && (entry & PRESENT) ->
		entry = entry | ACCESSED;
		unreported = true;
		ever_accessed = true
	   }
	:: d_step {
		linked && (entry & PRESENT) ->
		entry = entry | ACCESSED | DIRTY;
		should_be = should_be | DIRTY;
		unreported = true;
		ever_accessed = true
	   }
	od
}

active proctype fault_handler()
{
end:	do
	:: lock();
		if
		:: linked && !(entry & PRESENT) -> set_entry(PRESENT)
		:: linked && !(entry & PRESENT) -> set_entry(PRESENT | OTHER_PAGE)
		:: else
		fi;
		unlock()
	od
}

active proctype zapper()
{
	byte zap;

	for (zap : 1 .. NR_ZAPS) {
		lock();
		if
		:: set_entry(0)
		:: set_entry(MARKER)
		fi;
		unlock()
	}

	lock();
	linked = false;
	unlock();
#ifndef NO_GRACE_PERIOD
	holds_up_grace = in_reader;
	!holds_up_grace;
#endif
	atomic { freed = true; set_entry(FOREIGN_LEAF) }
}

/* These hold in every state. */
active proctype properties()
{
	bool only_age_changed, no_access_lost;

end:	d_step {
		if
		:: (should_be & PRESENT) && !freed ->
			only_age_changed = (entry & ~ACCESSED) == should_be
		:: else ->
			only_age_changed = entry == should_be
		fi;
		no_access_lost = !unreported || (entry & ACCESSED);
		assert(only_age_changed);
		assert(no_access_lost)
	}
}
