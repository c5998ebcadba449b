// SPDX-License-Identifier: GPL-2.0-only
/*
 * Process 1 of a guest of lab/host. It serves requests at a steady rate from its
 * memory, and reports on the console, each second, how long they took:
 *
 *	latency requests=50 mean_us=310 ... late_us=95 total_us=19020 wrong=0
 *
 * late_us is the longest that a request waited to begin, and total_us the sum of
 * all waits and service times. wrong counts the pages that did not hold what was
 * last written to them.
 *
 * A request reads 32 pages and writes to one. With writes=N on the kernel's command
 * line, which process 1 gets as its environment, it writes to N of them.
 *
 * A break on the console has the guest write to every page once. That ends the
 * faults which would trickle in long after a disturbance.
 *
 * Requests see only the stalls that overlap them. After two breaks at once, the guest
 * stays awake between requests for three seconds, and adds to total_us each jump of
 * its clock.
 */
#include <inttypes.h>
#include <linux/serial.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_SEC 1000000000ULL
#define NS_PER_US 1000

#define NR_PAGES 8192 /* 32 MiB */
#define PAGE_WORDS 512
#define REQUESTS_PER_SEC 50
#define READS_PER_REQUEST 32
/* One page in so many always holds zeroes, so the host can discard it. */
#define ZERO_EVERY 4

#define AWAKE_SECONDS 3
/* Several times what one look at the clock takes, and less than any fault. */
#define JUMP_NS 2000

struct report {
	uint64_t service_ns[REQUESTS_PER_SEC];
	unsigned int nr_requests;
	uint64_t late_ns, total_ns;
	uint64_t nr_wrong;
};

/* Both guests hold the same pages, as real ones partly do, so KSM can merge. */
static volatile uint64_t pages[NR_PAGES][PAGE_WORDS]
	__attribute__((aligned(PAGE_WORDS * sizeof(uint64_t))));
static uint64_t expected[NR_PAGES];
static long writes_per_request;

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

static void sleep_until(uint64_t ns)
{
	struct timespec until = { ns / NS_PER_SEC, ns % NS_PER_SEC };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

/* Returns the sum of the clock's jumps. From @due_ns on, one is the request's. */
static uint64_t stay_awake_until(uint64_t due_ns)
{
	uint64_t jumps_ns = 0, before_ns = now_ns();

	while (before_ns < due_ns) {
		uint64_t after_ns;

		/* Each look at the clock is dear to the emulator. */
		for (volatile int i = 0; i < 100; i++)
			;
		after_ns = now_ns();
		if (after_ns - before_ns > JUMP_NS)
			jumps_ns += MIN(after_ns, due_ns) - before_ns;
		before_ns = after_ns;
	}
	return jumps_ns;
}

static void write_page(size_t page, uint64_t value)
{
	if (page % ZERO_EVERY == 0)
		value = 0;
	pages[page][0] = value;
	expected[page] = value;
}

/* A break is still counted, but puts nothing among the reports. */
static void stop_echo(void)
{
	struct termios settings;

	if (tcgetattr(STDOUT_FILENO, &settings))
		return;
	settings.c_lflag &= ~ECHO;
	tcsetattr(STDOUT_FILENO, TCSANOW, &settings);
}

static int count_new_breaks(void)
{
	static int nr_seen;
	struct serial_icounter_struct counts;
	int nr;

	if (ioctl(STDOUT_FILENO, TIOCGICOUNT, &counts))
		return 0;
	nr = counts.brk - nr_seen;
	nr_seen = counts.brk;
	return nr;
}

/* Keeps what each page holds, right or wrong. */
static void sweep(void)
{
	for (size_t page = 0; page < NR_PAGES; page++)
		pages[page][1] = 0;
	puts("swept");
	fflush(stdout);
}

/* Returns the number of wrong pages that it met. */
static unsigned int serve_request(void)
{
	unsigned int nr_wrong = 0;

	for (int i = 0; i < READS_PER_REQUEST; i++) {
		size_t page = random() % NR_PAGES;

		if (pages[page][0] != expected[page])
			nr_wrong++;
		if (i < writes_per_request)
			write_page(page, expected[page] + NR_PAGES);
	}
	return nr_wrong;
}

/*
 * Returns when the next request is due. One whose turn has passed is dropped, so
 * a stall leaves no backlog.
 */
static uint64_t serve_for_a_second(struct report *report, uint64_t due_ns,
				   bool awake)
{
	const uint64_t period_ns = NS_PER_SEC / REQUESTS_PER_SEC;
	uint64_t end_ns = due_ns + NS_PER_SEC;

	while (due_ns < end_ns) {
		uint64_t start_ns, done_ns;

		if (awake)
			report->total_ns += stay_awake_until(due_ns);
		else
			sleep_until(due_ns);
		start_ns = now_ns();
		report->nr_wrong += serve_request();
		done_ns = now_ns();

		report->service_ns[report->nr_requests++] = done_ns - start_ns;
		report->total_ns += done_ns - due_ns;
		if (start_ns - due_ns > report->late_ns)
			report->late_ns = start_ns - due_ns;
		due_ns += ((done_ns - due_ns) / period_ns + 1) * period_ns;
	}
	return due_ns;
}

static int compare_ns(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

static void print_report(struct report *report)
{
	unsigned int nr = report->nr_requests;
	uint64_t *ns = report->service_ns;
	uint64_t total_ns = 0;

	if (!nr)
		return;

	qsort(ns, nr, sizeof(*ns), compare_ns);
	for (unsigned int i = 0; i < nr; i++)
		total_ns += ns[i];
	printf("latency requests=%u mean_us=%" PRIu64 " p50_us=%" PRIu64
	       " max_us=%" PRIu64 " late_us=%" PRIu64 " total_us=%" PRIu64
	       " wrong=%" PRIu64 "\n",
	       nr, total_ns / nr / NS_PER_US, ns[nr / 2] / NS_PER_US,
	       ns[nr - 1] / NS_PER_US, report->late_ns / NS_PER_US,
	       report->total_ns / NS_PER_US, report->nr_wrong);
	fflush(stdout);
}

int main(void)
{
	uint64_t awake_until_ns = 0;

	stop_echo();
	writes_per_request = strtol(getenv("writes") ?: "1", NULL, 10);
	for (size_t page = 0; page < NR_PAGES; page++)
		write_page(page, page + 1);

	for (uint64_t due_ns = now_ns();;) {
		struct report report = {};
		int nr_breaks;

		due_ns = serve_for_a_second(&report, due_ns,
					    due_ns < awake_until_ns);
		print_report(&report);

		nr_breaks = count_new_breaks();
		if (nr_breaks == 1) {
			sweep();
			due_ns = now_ns();
		} else if (nr_breaks > 1) {
			awake_until_ns = due_ns + AWAKE_SECONDS * NS_PER_SEC;
		}
	}
}
