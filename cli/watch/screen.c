// SPDX-License-Identifier: GPL-2.0-only
/* The live view of unstall top. */
#include <curses.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <wchar.h>

#include "cli/util/signals.h"
#include "cli/util/text.h"
#include "cli/util/util.h"
#include "cli/watch/detail.h"
#include "cli/watch/screen.h"

/* The title and the table's heading above, the keys below. */
#define FIRST_ROW 2
#define FRAME_ROWS 3
/* Below this, the table leaves out some figures to make room for the names. */
#define WIDE_COLUMNS 100
/* curses waits for ever for a terminal that takes no output. */
#define RESTORE_SECONDS 5

struct view {
	json_t *sample;
	const struct sort_key *key;
	const struct vm *only; /* or NULL */
	int scroll;
};

/* Cuts @text, which is escaped, at the edge, where curses would wrap it. */
static void put_line(int y, const char *text, attr_t attributes)
{
	int width = 0, len;
	wchar_t wide;

	move(y, 0);
	attrset(attributes);
	for (; (len = mbtowc(&wide, text, MB_CUR_MAX)) > 0; text += len) {
		width += wcwidth(wide);
		if (width > COLS)
			break;
		addnstr(text, len);
	}
	attrset(A_NORMAL);
}

/* Returns how many rows @notes takes. Draws them from row @y, unless that is 0. */
static int put_notes(int y, const char *notes, int room)
{
	int rows = 0;

	while (*notes && rows < room) {
		size_t len = strcspn(notes, "\n");
		AUTO_FREE char *line = NULL;

		if ((int)len > COLS) {
			const char *blank = memrchr(notes, ' ', COLS);

			if (blank)
				len = blank - notes;
		}
		line = xasprintf("%.*s", (int)len, notes);
		if (y)
			put_line(y + rows, line, A_DIM);
		notes += len;
		if (*notes)
			notes++;
		rows++;
	}
	return rows;
}

static void draw_sample(struct view *view)
{
	int nr_vms = json_array_size(json_object_get(view->sample, "vms"));
	AUTO_FREE char *table = NULL, *notes = NULL, *title = NULL;
	struct layout layout = { .key = view->key,
				 .narrow = COLS < WIDE_COLUMNS };
	int room = LINES - FRAME_ROWS, shown;
	char *rest;

	view_sort(view->sample, view->key);
	rest = table = view_table(view->sample, &layout);
	notes = view_notes(view->sample);

	/* The notes get what the VMs leave, and a third of the room at least. */
	shown = MIN(nr_vms, room - put_notes(0, notes, room / 3) - 1);
	shown = MAX(shown, 0);
	view->scroll = MAX(0, MIN(view->scroll, nr_vms - shown));

	title = xasprintf("unstall top: %d VM%s, by %s", nr_vms,
			  nr_vms == 1 ? "" : "s", view->key->name);
	if (shown < nr_vms)
		append(&title, ", ", "showing %d to %d", view->scroll + 1,
		       view->scroll + shown);
	put_line(0, title, A_BOLD);
	put_line(1, text_next_line(&rest), A_REVERSE);

	for (int i = -view->scroll; i < shown; i++) {
		const char *line = text_next_line(&rest);

		if (i >= 0)
			put_line(FIRST_ROW + i, line, A_NORMAL);
	}
	put_notes(FIRST_ROW + shown + 1, notes, room - shown - 1);
}

static void draw_detail(struct view *view)
{
	AUTO_FREE char *text = detail_text(view->sample);
	AUTO_FREE char *notes = view_notes(view->sample);
	int room = LINES - 1, nr_lines = 0, y;
	char *rest = text, *line;

	for (const char *c = text; *c; c++)
		nr_lines += *c == '\n';
	nr_lines += 1 + put_notes(0, notes, room);
	view->scroll = MAX(0, MIN(view->scroll, nr_lines - room));

	for (y = -view->scroll; (line = text_next_line(&rest)); y++)
		if (y >= 0 && y < room)
			put_line(y, line, A_NORMAL);
	y = MAX(y + 1, 1);
	put_notes(y, notes, room - y);
}

static void draw(struct view *view)
{
	const char *keys =
		"q quit  sort: s stall o worst f faults i invals z zapped c cause n name p pid";

	erase();
	if (!view->sample)
		put_line(0, "unstall top: taking the first sample", A_BOLD);
	else if (view->only)
		draw_detail(view);
	else
		draw_sample(view);
	put_line(LINES - 1, view->only ? "q quit" : keys, A_NORMAL);
	refresh();
}

static int rows_to_scroll(int key)
{
	switch (key) {
	case KEY_DOWN:
		return 1;
	case KEY_UP:
		return -1;
	case KEY_NPAGE:
		return LINES / 2;
	case KEY_PPAGE:
		return -LINES / 2;
	default:
		return 0;
	}
}

/* Returns false to quit. */
static bool read_keys(struct view *view)
{
	struct pollfd input = { .fd = STDIN_FILENO };
	int key;

	/* Under nohup, no signal tells us that the terminal has gone. */
	if (poll(&input, 1, 0) > 0)
		return false;

	while ((key = getch()) != ERR) {
		if (key == 'q' || key == 'Q')
			return false;
		view->scroll += rows_to_scroll(key);
		if (sort_key_by_letter(key)) {
			view->key = sort_key_by_letter(key);
			view->scroll = 0;
		}
	}
	return true;
}

/* Also runs at exit, for when memory runs out. */
static void restore_terminal(void)
{
	if (stdscr && !isendwin())
		endwin();
}

enum status screen_run(struct monitor *monitor, const struct sort_key *key,
		       const struct vm *only)
{
	struct view view = { .key = key, .only = only };
	bool running = true;
	SCREEN *screen;

	signals_defer_for(RESTORE_SECONDS);
	screen = newterm(NULL, stdout, stdin);
	if (!screen) {
		exit_if_out_of_memory();
		report(0, "cannot drive terminal '%s'", getenv("TERM") ?: "");
		hint("set TERM, or use --once");
		return STATUS_FAILED;
	}
	atexit(restore_terminal);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);

	while (running && !signals_pending() && read_keys(&view)) {
		draw(&view);
		if (monitor_wait(monitor, STDIN_FILENO)) {
			json_decref(view.sample);
			view.sample = monitor_sample(monitor);
			running = !only || detail_focus(view.sample, only);
		}
	}

	restore_terminal();
	delscreen(screen);
	json_decref(view.sample);
	if (!running)
		report(0, "the VM has exited");
	return STATUS_OK;
}
