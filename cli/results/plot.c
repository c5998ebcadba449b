// SPDX-License-Identifier: GPL-2.0-only
/* Latency percentiles, drawn by gnuplot. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/results/plot.h"
#include "cli/results/words.h"
#include "cli/util/gnuplot.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

#define MAX_PANELS 48
#define PLOT_WIDTH 880
#define PANEL_HEIGHT 360
/* In characters, for a panel that is half as wide as the plot. */
#define TITLE_WIDTH 48

struct point {
	double nines; /* 90% is 1, 99% is 2, ... */
	double ns;
};

struct extent {
	double low_ns, high_ns, nines;
};

static int compare_points(const void *a, const void *b)
{
	const struct point *x = a, *y = b;

	return compare_doubles(&x->nines, &y->nines);
}

/* Returns the points that logarithmic axes can show, in order. */
static struct point *get_curve(const struct row *row, int side, size_t *nr)
{
	json_t *phase = pair_phase(row->pair, side, row->phase);
	json_t *curve = json_object_get(phase, "latency_ns"), *value;
	struct point *points =
		xcalloc(json_object_size(curve), sizeof(*points));
	const char *key;

	*nr = 0;
	json_object_foreach(curve, key, value) {
		double share = strtod(key, NULL) / 100;
		double ns = json_number_value(value);

		if (share > 0 && share < 1 && ns > 0)
			points[(*nr)++] =
				(struct point){ -log10(1 - share), ns };
	}
	qsort(points, *nr, sizeof(*points), compare_points);
	return points;
}

static bool has_curve(const struct row *row, int side)
{
	size_t nr;

	free(get_curve(row, side, &nr));
	return nr;
}

/* As a named block: gnuplot 6 warns of inline data in a multiplot. */
static void put_curve(FILE *script, const struct row *row, int side)
{
	size_t nr;
	AUTO_FREE struct point *points = get_curve(row, side, &nr);

	fprintf(script, "$side%d << END\n", side);
	for (size_t i = 0; i < nr; i++)
		fprintf(script, "%g %g\n", points[i].nines, points[i].ns);
	fputs("END\n", script);
}

static void widen_extent(struct extent *extent, const struct row *row, int side)
{
	size_t nr;
	AUTO_FREE struct point *points = get_curve(row, side, &nr);

	for (size_t i = 0; i < nr; i++) {
		extent->low_ns = fmin(extent->low_ns, points[i].ns);
		extent->high_ns = fmax(extent->high_ns, points[i].ns);
		extent->nines = fmax(extent->nines, points[i].nines);
	}
}

/* One scale for all panels, from one power of ten to another. */
static void put_ranges(FILE *script, const struct row **panels,
		       size_t nr_panels)
{
	struct extent extent = { .low_ns = INFINITY, .nines = 1 };

	for (size_t i = 0; i < nr_panels; i++)
		for (int side = 0; side < NR_SIDES; side++)
			widen_extent(&extent, panels[i], side);

	fprintf(script, "set xrange [0:%g]\nset yrange [0.9e%.0f:1.1e%.0f]\n",
		extent.nines + 0.2, floor(log10(extent.low_ns)),
		floor(log10(extent.high_ns)) + 1);
}

/* The phase, and under it the case, on as many lines as that takes. */
static void put_title(FILE *script, const struct row *row)
{
	AUTO_FREE char *words = words_for_case(pair_case(row->pair), NULL);
	AUTO_FREE char *lines = text_wrap(words, TITLE_WIDTH, 0);
	AUTO_FREE char *phase = words_for_phase(row->phase);
	char *rest = lines, *line;

	text_capitalize(phase);
	fputs("set title ", script);
	gnuplot_put_string(script, phase);
	while ((line = text_next_line(&rest))) {
		fputs(" . \"\\n\" . ", script);
		gnuplot_put_string(script, line);
	}
	fputc('\n', script);
}

static void put_panel(FILE *script, const struct comparison *comparison,
		      const struct row *row)
{
	static const char *const styles[NR_SIDES] = {
		"linecolor '#d55e00' pointtype 5",
		"linecolor '#0072b2' pointtype 7",
	};
	const char *lead = "plot";

	for (int side = 0; side < NR_SIDES; side++)
		put_curve(script, row, side);
	put_title(script, row);
	fprintf(script, "set ylabel 'latency in the guest%s'\n",
		pair_is_emulated(row->pair) ? " (emulated)" : "");
	for (int side = 0; side < NR_SIDES; side++) {
		if (!has_curve(row, side))
			continue;
		fprintf(script,
			"%s $side%d with linespoints linewidth 2 pointsize 0.5 %s title ",
			lead, side, styles[side]);
		gnuplot_put_string(script, comparison->names[side]);
		lead = ",";
	}
	fputc('\n', script);
}

static bool has_panel(const struct row **panels, size_t nr,
		      const struct row *row)
{
	for (size_t i = 0; i < nr; i++)
		if (panels[i]->pair == row->pair &&
		    panels[i]->phase == row->phase)
			return true;
	return false;
}

/* Finds up to one more than MAX_PANELS, to show that there are too many. */
static size_t find_panels(const struct comparison *comparison,
			  const struct row **panels)
{
	size_t nr = 0;

	for (size_t i = 0; i < comparison->nr_rows && nr <= MAX_PANELS; i++) {
		const struct row *row = &comparison->rows[i];

		if (!text_ends_with(row->metric, "_ns") ||
		    has_panel(panels, nr, row))
			continue;
		if (has_curve(row, 0) || has_curve(row, 1))
			panels[nr++] = row;
	}
	return nr;
}

static void put_script(FILE *script, const struct comparison *comparison,
		       const struct row **panels, size_t nr)
{
	size_t columns = nr > 1 ? 2 : 1, rows = (nr + columns - 1) / columns;

	fprintf(script,
		"set encoding utf8\n"
		"set terminal svg size %d,%zu noenhanced font 'sans-serif,12' background 'white'\n"
		"set multiplot layout %zu,%zu\n",
		PLOT_WIDTH, rows * PANEL_HEIGHT, rows, columns);
	fputs("set border 3\n"
	      "set grid linetype 1 linecolor '#e4e4e4'\n"
	      "set key top left reverse Left horizontal samplen 2\n"
	      "set xlabel 'share of accesses that were at least this fast'\n"
	      "set xtics nomirror ('50%%' 0.301, '90%%' 1, '99%%' 2, '99.9%%' 3, '99.99%%' 4, '99.999%%' 5)\n"
	      "set logscale y\n"
	      "set ytics nomirror ('1 ns' 1, '10 ns' 1e1, '100 ns' 1e2, '1 us' 1e3, '10 us' 1e4, '100 us' 1e5, '1 ms' 1e6, '10 ms' 1e7, '100 ms' 1e8, '1 s' 1e9, '10 s' 1e10)\n",
	      script);
	put_ranges(script, panels, nr);

	for (size_t i = 0; i < nr; i++)
		put_panel(script, comparison, panels[i]);
	fputs("unset multiplot\n", script);
}

int plot_write(const struct comparison *comparison, const char *path)
{
	const struct row *panels[MAX_PANELS + 1];
	size_t nr = find_panels(comparison, panels);
	FILE *script;

	if (!nr)
		return report(
			-ENODATA,
			"nothing to plot: no phase in the table has a latency curve");
	if (nr > MAX_PANELS) {
		report(0, "plotting only the first %d phases", MAX_PANELS);
		hint("choose others with --rows");
		nr = MAX_PANELS;
	}

	script = gnuplot_begin();
	if (!script)
		return -EIO;
	put_script(script, comparison, panels, nr);
	return gnuplot_finish(script, path);
}
