// SPDX-License-Identifier: GPL-2.0-only
#include "runner/measure/profile.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KALLSYMS "/proc/kallsyms"
#define PERIOD_NS 20011 /* a prime, so as not to beat with a loop */
#define RING_BYTES (4 * MIB)
#define MAX_SAMPLES (1U << 20)
#define MAX_ROWS 20

struct bucket {
	uint64_t address;
	uint64_t hits;
	char name[64];
};

struct profile {
	int fd;
	struct perf_event_mmap_page *ring;
	struct bucket *symbols; /* by address */
	size_t nr_symbols;
	uint64_t nr_samples;
	uint64_t samples[MAX_SAMPLES];
};

static int compare_u64(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

static int compare_hits(const void *a, const void *b)
{
	return compare_u64(&((const struct bucket *)b)->hits,
			   &((const struct bucket *)a)->hits);
}

/* Lines are "ADDRESS TYPE NAME". Addresses are 0 except for root. */
static int load_symbols(struct profile *profile)
{
	FILE *file = fopen(KALLSYMS, "re");
	size_t capacity = 0;
	char line[512], *end;
	int err = 0;

	if (!file)
		return fail_errno(errno, "cannot open " KALLSYMS);
	while (fgets(line, sizeof(line), file)) {
		struct bucket *more,
			symbol = { strtoull(line, &end, 16), 0, "" };

		if (!symbol.address || strlen(end) < 4 ||
		    !strchr("tTwW", end[1]))
			continue;
		snprintf(symbol.name, sizeof(symbol.name), "%.*s",
			 (int)strcspn(end + 3, "\t\n"), end + 3);
		if (profile->nr_symbols == capacity) {
			capacity = 2 * capacity + 1024;
			more = reallocarray(profile->symbols, capacity,
					    sizeof(*more));
			if (!more) {
				err = fail_errno(ENOMEM,
						 "cannot read " KALLSYMS);
				break;
			}
			profile->symbols = more;
		}
		profile->symbols[profile->nr_symbols++] = symbol;
	}
	fclose(file);
	if (err || !profile->nr_symbols)
		return err ?: fail(EPERM, KALLSYMS " shows no addresses");
	qsort(profile->symbols, profile->nr_symbols, sizeof(*profile->symbols),
	      compare_u64);
	return 0;
}

static int open_timer(struct profile *profile)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = PERIOD_NS,
		.sample_type = PERF_SAMPLE_IP,
		.disabled = 1,
		.exclude_user = 1,
	};
	void *ring;

	profile->fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1,
				   PERF_FLAG_FD_CLOEXEC);
	if (profile->fd < 0)
		return fail_errno(errno, "cannot open a sampling timer");
	ring = mmap(NULL, host_page_size() + RING_BYTES, PROT_READ | PROT_WRITE,
		    MAP_SHARED, profile->fd, 0);
	if (ring == MAP_FAILED)
		return fail_errno(errno, "cannot map the profile's buffer");
	profile->ring = ring;
	return 0;
}

int profile_open(struct profile **profilep)
{
	struct profile *profile = calloc(1, sizeof(*profile));
	int err;

	*profilep = NULL;
	if (!profile)
		return fail_errno(ENOMEM, "cannot start a profile");
	err = open_timer(profile) ?: load_symbols(profile);
	if (err)
		profile_close(profile);
	else
		*profilep = profile;
	return err;
}

void profile_close(struct profile *profile)
{
	if (!profile)
		return;
	if (profile->ring)
		munmap(profile->ring, host_page_size() + RING_BYTES);
	if (profile->fd >= 0)
		close(profile->fd);
	free(profile->symbols);
	free(profile);
}

void profile_resume(struct profile *profile)
{
	ioctl(profile->fd, PERF_EVENT_IOC_ENABLE, 0);
}

/* Records are made of 64-bit words, so no word wraps around. */
static const void *ring_word(const struct profile *profile, uint64_t position)
{
	return (const char *)profile->ring + host_page_size() +
	       position % RING_BYTES;
}

int profile_pause(struct profile *profile)
{
	uint64_t head, tail = profile->ring->data_tail;

	if (ioctl(profile->fd, PERF_EVENT_IOC_DISABLE, 0))
		return fail_errno(errno, "cannot pause the profile");
	head = __atomic_load_n(&profile->ring->data_head, __ATOMIC_ACQUIRE);
	while (tail < head) {
		const struct perf_event_header *header =
			ring_word(profile, tail);
		const uint64_t *ip = ring_word(profile, tail + sizeof(*header));

		if (header->type == PERF_RECORD_SAMPLE &&
		    profile->nr_samples < MAX_SAMPLES)
			profile->samples[profile->nr_samples++] = *ip;
		tail += header->size;
	}
	__atomic_store_n(&profile->ring->data_tail, tail, __ATOMIC_RELEASE);
	return 0;
}

/* Count the samples by function or by address. Returns the buckets used. */
static size_t fill_buckets(const struct profile *profile, bool by_address,
			   struct bucket *buckets)
{
	const struct bucket *symbol = profile->symbols;
	const struct bucket *last = symbol + profile->nr_symbols - 1;
	size_t nr = 0;

	for (uint64_t i = 0; i < profile->nr_samples; i++) {
		uint64_t ip = profile->samples[i];

		while (symbol < last && symbol[1].address <= ip)
			symbol++;
		if (!by_address)
			ip = symbol->address;
		if (!nr || buckets[nr - 1].address != ip) {
			buckets[nr] = *symbol;
			if (by_address)
				snprintf(buckets[nr].name, sizeof(symbol->name),
					 "%.44s+%#" PRIx64, symbol->name,
					 ip - symbol->address);
			buckets[nr++].address = ip;
		}
		buckets[nr - 1].hits++;
	}
	return nr;
}

void profile_print(struct profile *profile, const char *title, double total,
		   const char *unit)
{
	struct bucket *buckets =
		calloc(profile->nr_samples + 1, sizeof(*buckets));

	if (!buckets)
		return;
	qsort(profile->samples, profile->nr_samples, sizeof(uint64_t),
	      compare_u64);
	fprintf(stderr, "%s: %.1f %s, %" PRIu64 " samples\n", title, total,
		unit, profile->nr_samples);
	for (int by_address = 0; by_address <= 1; by_address++) {
		size_t nr = fill_buckets(profile, by_address, buckets);
		size_t nr_rows = by_address ? MAX_ROWS / 4 : MAX_ROWS;

		qsort(buckets, nr, sizeof(*buckets), compare_hits);
		for (size_t i = 0; i < nr && i < nr_rows; i++) {
			double share = (double)buckets[i].hits /
				       (double)profile->nr_samples;

			fprintf(stderr, "%6.1f%% %8.1f  %s\n", 100 * share,
				share * total, buckets[i].name);
		}
		fputc('\n', stderr);
	}
	free(buckets);
}
