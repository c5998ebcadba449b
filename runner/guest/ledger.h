/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Verifying memory that many players write while the host discards some of it.
 *
 * A player is a vCPU or a host thread. Each owns one word in every live page,
 * and notes its last write in the ledger, which lies outside the memory under
 * test. Any player can check any word against those notes, with no lock.
 */
#ifndef RUNNER_GUEST_LEDGER_H
#define RUNNER_GUEST_LEDGER_H

#include <stdbool.h>

#include "runner/guest/page.h"

#define LEDGER_ZONES 12
#define LEDGER_PAGES 64 /* the most live pages of a zone */
#define LEDGER_PLAYERS 16
#define LEDGER_FOCUS 8 /* pages in a row */
/* For a player that only reads. */
#define LEDGER_SPECTATOR LEDGER_PLAYERS

struct ledger_note {
	/* Of the write under way, and of the last finished one. */
	uint32_t begun, finished;
	/* The page's epoch before and after that write. */
	uint32_t epoch_before, epoch_after;
};

struct ledger_page {
	/* Raised before and after each discard: odd while one is under way. */
	uint32_t epoch;
	struct ledger_note notes[LEDGER_PLAYERS];
};

struct ledger_zone {
	uint64_t gpa; /* changes as the zone moves from slot to slot */
	uint32_t write_odds; /* of 256 visits */
	struct ledger_page pages[LEDGER_PAGES];
};

struct ledger_error {
	uint32_t seen; /* set once, by whoever fills in the rest */
	uint32_t zone, page, reader, owner, epoch;
	struct ledger_note note;
	uint64_t word;
};

struct ledger {
	uint32_t nr_zones, nr_pages, nr_players;
	uint64_t offsets[LEDGER_PAGES]; /* of the live pages in a zone, rising */
	/* Where each host thread is at work: zone * nr_pages + first page. */
	uint32_t focus[LEDGER_PLAYERS], nr_focus;
	struct ledger_error error;
	struct ledger_zone zones[LEDGER_ZONES];
};

/* One player at one page. */
struct ledger_visit {
	struct ledger *ledger;
	uint32_t zone, page, player;
	volatile uint64_t *words;
};

#define ledger_get(field) __atomic_load_n(&(field), __ATOMIC_SEQ_CST)
#define ledger_put(field, value) \
	__atomic_store_n(&(field), value, __ATOMIC_RELEASE)
#define ledger_fence() __atomic_thread_fence(__ATOMIC_SEQ_CST)

static inline uint64_t ledger_random(uint64_t *state, uint64_t limit)
{
	return (mix64(++*state) >> 32) * limit >> 32;
}

static inline struct ledger_page *ledger_page(const struct ledger_visit *visit)
{
	return &visit->ledger->zones[visit->zone].pages[visit->page];
}

static inline uint64_t ledger_word(const struct ledger_visit *visit,
				   uint32_t owner, uint32_t generation)
{
	uint64_t page = visit->zone * LEDGER_PAGES + visit->page;

	return page_stamp(page * LEDGER_PLAYERS + owner, generation);
}

static inline void ledger_write(const struct ledger_visit *visit)
{
	struct ledger_page *page = ledger_page(visit);
	struct ledger_note *note = &page->notes[visit->player];
	uint32_t generation = note->begun + 1, before;

	ledger_put(note->begun, generation);
	before = ledger_get(page->epoch);
	ledger_fence();
	visit->words[visit->player] =
		ledger_word(visit, visit->player, generation);
	ledger_fence();
	ledger_put(note->epoch_before, before);
	ledger_put(note->epoch_after, ledger_get(page->epoch));
	ledger_put(note->finished, generation);
}

/*
 * Whether a word may read as @word, given the owner's @note and the page's
 * epochs before (@first) and after (@last) the read. @note's begun was read
 * after the word, and the rest of it before.
 */
static inline bool ledger_permits(const struct ledger_note *note,
				  uint32_t first, uint32_t last, uint64_t word)
{
	uint32_t generation = stamp_generation(word);

	/* Never written, or a discard overlapped the write or came after it. */
	if (!word)
		return !note->finished || note->epoch_before % 2 ||
		       note->epoch_before != last;

	if (generation < note->finished || generation > note->begun)
		return false;
	/* A discard that lay wholly between write and read leaves nothing. */
	return generation > note->finished ||
	       first < note->epoch_after + note->epoch_after % 2 + 2;
}

/* Check @owner's word. Returns false, and fills in the error, if it is wrong. */
static inline bool ledger_read(const struct ledger_visit *visit, uint32_t owner)
{
	struct ledger_page *page = ledger_page(visit);
	struct ledger_error *error = &visit->ledger->error;
	struct ledger_note note, *live = &page->notes[owner];
	uint32_t first, last;
	uint64_t word;

	/*
	 * A later write may overtake these loads. In this order, that can only
	 * make the note more lenient.
	 */
	note.epoch_before = ledger_get(live->epoch_before);
	note.finished = ledger_get(live->finished);
	note.epoch_after = ledger_get(live->epoch_after);
	first = ledger_get(page->epoch);
	word = visit->words[owner];
	ledger_fence();
	last = ledger_get(page->epoch);
	note.begun = ledger_get(live->begun);

	if (ledger_permits(&note, first, last, word) &&
	    (!word ||
	     word == ledger_word(visit, owner, stamp_generation(word))))
		return true;

	if (!ledger_get(error->seen))
		*error = (struct ledger_error){ .seen = 1,
						.zone = visit->zone,
						.page = visit->page,
						.reader = visit->player,
						.owner = owner,
						.epoch = first,
						.note = note,
						.word = word };
	return false;
}

/* Read some player's word, and perhaps write our own, in either order. */
static inline bool ledger_play(const struct ledger_visit *visit,
			       uint64_t *random)
{
	struct ledger *ledger = visit->ledger;
	uint32_t owner = ledger_random(random, ledger->nr_players);
	uint32_t odds = ledger_get(ledger->zones[visit->zone].write_odds);

	if (visit->player == LEDGER_SPECTATOR ||
	    ledger_random(random, 256) >= odds)
		return ledger_read(visit, owner);

	/* A first access that is a write takes another path through KVM. */
	if (ledger_random(random, 2) && !ledger_read(visit, visit->player))
		return false;
	ledger_write(visit);
	return ledger_read(visit, owner);
}

#endif
