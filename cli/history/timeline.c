// SPDX-License-Identifier: GPL-2.0-only
/* Episodes as bars along the time of day, coloured by cause. */
#include "cli/history/timeline.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "cli/util/gnuplot.h"
#include "cli/util/text.h"
#include "cli/util/util.h"
#include "cli/watch/causes.h"

#define MAX_ROWS 40
#define PLOT_WIDTH 960
#define ROW_HEIGHT 56
#define FRAME_HEIGHT 170
/* Of a row, for a VM that loses all its time; and the least that can be seen. */
#define FULL_BAR 0.85
#define LEAST_BAR 0.04
#define LEAST_WIDTH 0.003

/* clang-format off */
static const char *const colours[NR_CAUSES] = {
	[CAUSE_RECLAIM] = "#d55e00",	[CAUSE_SWAP_IN] = "#e69f00",
	[CAUSE_KSM] = "#cc79a7",	[CAUSE_COPY_ON_WRITE] = "#882255",
	[CAUSE_NUMA] = "#117733",	[CAUSE_MIGRATION] = "#999933",
	[CAUSE_COLLAPSE] = "#44aa99",	[CAUSE_SPLIT] = "#aaddcc",
	[CAUSE_PROTECT] = "#0072b2",	[CAUSE_USERFAULTFD] = "#56b4e9",
	[CAUSE_DISCARD] = "#332288",	[CAUSE_FIRST_TOUCH] = "#f0e442",
	[CAUSE_DIRTY_LOG] = "#aa4499",	[CAUSE_MEMSLOT] = "#664422",
	[CAUSE_CPU_WAIT] = "#009e73",	[CAUSE_OTHER] = "#555555",
	[CAUSE_UNKNOWN] = "#aaaaaa",
};
/* clang-format on */

struct timeline {
	json_t *episodes;
	const char *rows[MAX_ROWS];
	size_t nr_rows;
	double from, to;
};

/* gnuplot shows every time as UTC. */
static double local_start(json_t *episode)
{
	time_t began = json_get_number(episode, "began");
	struct tm local = {};

	localtime_r(&began, &local);
	return began + local.tm_gmtoff;
}

/* The rows go to the VMs that lost most. */
static void choose_rows(struct timeline *timeline)
{
	json_auto_t *sums = json_object();
	json_t *episode, *sum;
	size_t i;

	json_array_foreach(timeline->episodes, i, episode) {
		const char *name = json_get_text(episode, "name");

		sum = json_real(json_get_number(sums, name) +
				json_get_number(episode, "lost_seconds"));
		json_object_set_new(sums, name, sum);
	}
	while (json_object_size(sums) && timeline->nr_rows < MAX_ROWS) {
		const char *worst = NULL;

		json_array_foreach(timeline->episodes, i, episode) {
			const char *name = json_get_text(episode, "name");

			if (json_object_get(sums, name) &&
			    (!worst || json_get_number(sums, name) >
					       json_get_number(sums, worst)))
				worst = name;
		}
		timeline->rows[timeline->nr_rows++] = worst;
		json_object_del(sums, worst);
	}
	if (json_object_size(sums))
		report(0, "plotting only the %d VMs that lost most", MAX_ROWS);
}

static void find_extent(struct timeline *timeline)
{
	double from = INFINITY, to = -INFINITY, margin;
	json_t *episode;
	size_t i;

	json_array_foreach(timeline->episodes, i, episode) {
		from = fmin(from, local_start(episode));
		to = fmax(to, local_start(episode) +
				      json_get_number(episode, "seconds"));
	}
	margin = fmax((to - from) / 20, 5);
	timeline->from = from - margin;
	timeline->to = to + margin;
}

/* Returns how many bars it wrote. */
static size_t put_bars(FILE *script, const struct timeline *timeline, int cause)
{
	double least = (timeline->to - timeline->from) * LEAST_WIDTH;
	size_t nr = 0, i;
	json_t *episode;

	fprintf(script, "$cause%d << END\n", cause);
	json_array_foreach(timeline->episodes, i, episode) {
		double start = local_start(episode);
		double height = json_get_number(episode, "stall_percent") /
				100 * FULL_BAR;

		if (cause_named(json_get_text(episode, "cause")) !=
		    &cause_info[cause])
			continue;
		for (size_t row = 0; row < timeline->nr_rows; row++) {
			size_t base = timeline->nr_rows - 1 - row;

			if (!text_equal(timeline->rows[row],
					json_get_text(episode, "name")))
				continue;
			fprintf(script, "%.3f %.3f %zu %.4f\n", start,
				start + fmax(json_get_number(episode,
							     "seconds"),
					     least),
				base, base + fmax(height, LEAST_BAR));
			nr++;
		}
	}
	fputs("END\n", script);
	return nr;
}

static void put_frame(FILE *script, const struct timeline *timeline)
{
	bool has_seconds = timeline->to - timeline->from < 600;

	fprintf(script,
		"set encoding utf8\n"
		"set terminal svg size %d,%zu noenhanced font 'sans-serif,12' background 'white'\n"
		"set title 'Time lost by each VM. A bar that fills its row is all of it.'\n"
		"set border 1\n"
		"set grid linetype 1 linecolor '#e4e4e4'\n"
		"set key below reverse Left horizontal samplen 2\n"
		"set style fill solid noborder\n"
		"set xtics nomirror time format \"%%H:%%M%s\\n%%b %%d\"\n"
		"set xrange [%.3f:%.3f]\nset yrange [0:%zu]\n"
		"set ytics nomirror scale 0 offset 0,0.8 (",
		PLOT_WIDTH, FRAME_HEIGHT + timeline->nr_rows * ROW_HEIGHT,
		has_seconds ? ":%S" : "", timeline->from, timeline->to,
		timeline->nr_rows);
	for (size_t row = 0; row < timeline->nr_rows; row++) {
		/* A tic's label is a format too. */
		AUTO_FREE char *label =
			text_quote(timeline->rows[row], "%", '%');

		fputs(row ? ", " : "", script);
		gnuplot_put_string(script, label);
		fprintf(script, " %zu", timeline->nr_rows - 1 - row);
	}
	fputs(")\n", script);
}

int timeline_write(json_t *episodes, const char *path)
{
	struct timeline timeline = { .episodes = episodes };
	AUTO_FREE char *plots = NULL;
	FILE *script;

	if (!json_array_size(episodes))
		return report(-ENODATA, "nothing to plot: there is no episode");
	script = gnuplot_begin();
	if (!script)
		return -EIO;

	choose_rows(&timeline);
	find_extent(&timeline);
	put_frame(script, &timeline);
	for (int cause = 0; cause < NR_CAUSES; cause++)
		if (put_bars(script, &timeline, cause))
			append(&plots, ", ",
			       "$cause%d using 1:3:1:2:3:4 with boxxyerror linecolor '%s' title '%s'",
			       cause, colours[cause], cause_info[cause].name);
	fprintf(script, "plot %s\n", plots);
	return gnuplot_finish(script, path);
}
