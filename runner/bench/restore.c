// SPDX-License-Identifier: GPL-2.0-only
/*
 * A guest starts on a saved image of its memory, in each of the ways that VMMs
 * restore one. KVM has mapped none of it, and the guest visits each page once.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "runner/bench/headline.h"
#include "runner/harness/bitmap.h"
#include "runner/harness/record.h"
#include "runner/harness/rig.h"
#include "runner/harness/scenario.h"
#include "runner/host/uffd.h"

#define SAVED_GENERATION 1
/* How soon the server notices that the guest is done. That wait is not timed. */
#define SERVER_POLL_MS 20

enum source {
	SOURCE_ANON,
	SOURCE_FILE,
	SOURCE_MEMFD,
	SOURCE_COPY,
	SOURCE_CONTINUE
};

static const char *const source_names[] = {
	[SOURCE_ANON] = "anon",		[SOURCE_FILE] = "file",
	[SOURCE_MEMFD] = "memfd",	[SOURCE_COPY] = "copy",
	[SOURCE_CONTINUE] = "continue", NULL,
};

static const struct memory_kind source_kinds[] = {
	[SOURCE_ANON] = { .store = STORE_ANON },
	[SOURCE_FILE] = { .store = STORE_FILE },
	[SOURCE_MEMFD] = { .store = STORE_MEMFD, .shared = true },
	[SOURCE_COPY] = { .store = STORE_ANON },
	[SOURCE_CONTINUE] = { .store = STORE_MEMFD, .shared = true },
};

#define NR_ORDERS 3

static const char *const order_names[] = { "forward", "backward", "random",
					   NULL };
static const uint32_t order_flags[NR_ORDERS] = { 0, SWEEP_BACKWARD,
						 SWEEP_SHUFFLED };

static const char *const counter_names[] = { "stage2_faults", "tlb_flushes",
					     "stage2_mapped_around", NULL };

static struct rig_options options = { .backings = 1U << BACKING_ANON,
				      .counters = counter_names };
static uint64_t sources, orders, accesses, chunk_size, stride, write_all;
static const char *dir;

static const struct opt option_table[] = {
	RIG_SIZE_OPTIONS(&options),
	RIG_NESTED_OPTION(&options),
	{ "source", OPT_LIST, &sources, "anon,file,copy",
	  .help = "where the pages come from", .choices = source_names },
	{ "order", OPT_LIST, &orders, "forward",
	  .help = "how the guest goes through them", .choices = order_names },
	RIG_ACCESS_OPTION(&accesses),
	{ "stride", OPT_NUMBER, &stride, "1", .min = 1, .max = 1000000,
	  .help = "the guest touches one page in so many" },
	{ "write-all", OPT_FLAG, &write_all,
	  .help = "after reading those, it writes every page" },
	{ "chunk", OPT_SIZE, &chunk_size, "256K", .min = 1, .max = GIB,
	  .help = "what copy and continue supply for each miss, in whole pages" },
	{ "dir", OPT_TEXT, .text = &dir, .preset = "/tmp",
	  .help = "where the file goes" },
	{}
};

struct restore {
	struct rig *rig;
	enum source source;
	uint32_t sweep_flags;
	struct memory image;
	uint64_t wrong_on_host; /* bytes */
	uint64_t wrong_in_file;

	/* The server of copy and continue. */
	int uffd;
	uint64_t chunk_size;
	uint64_t nr_chunks;
	uint64_t *supplied; /* a bit for each chunk */
	uint64_t misses;
};

static bool has_server(const struct restore *restore)
{
	return restore->source == SOURCE_COPY ||
	       restore->source == SOURCE_CONTINUE;
}

static void stop_server(struct restore *restore)
{
	if (restore->uffd >= 0)
		close(restore->uffd);
	restore->uffd = -1;
}

static int start_server(struct restore *restore)
{
	memset(restore->supplied, 0, bitmap_bytes(restore->nr_chunks));
	restore->misses = 0;
	restore->uffd = uffd_open_paging(&restore->rig->ram);
	if (restore->uffd < 0)
		return restore->uffd;
	return 0;
}

static int serve_miss(struct restore *restore, const char *hva)
{
	const struct memory *ram = &restore->rig->ram;
	uint64_t chunk = (hva - ram->hva) / restore->chunk_size;
	uint64_t start = chunk * restore->chunk_size;
	uint64_t size = MIN(restore->chunk_size, ram->size - start);

	restore->misses++;
	/* Two vCPUs missed in one chunk, and supplying it woke both. */
	if (bitmap_test(restore->supplied, chunk))
		return 0;
	bitmap_set(restore->supplied, chunk);

	if (restore->source == SOURCE_CONTINUE)
		return uffd_continue(restore->uffd, ram->hva + start, size);
	return uffd_copy(restore->uffd, ram->hva + start,
			 restore->image.hva + start, size);
}

static int serve_guest(struct restore *restore)
{
	for (;;) {
		char *hva;
		int ret = uffd_next_fault(restore->uffd, SERVER_POLL_MS, &hva);

		if (!ret && !vm_is_busy(restore->rig->vm))
			return 0;
		if (ret > 0)
			ret = serve_miss(restore, hva);
		if (ret)
			return ret;
	}
}

/* Only the source anon leaves any page in the host's page tables. */
static int load_image(struct restore *restore)
{
	const struct memory *ram = &restore->rig->ram;
	int err = memory_reset(ram);

	if (err)
		return err;
	restore->rig->stride = stride;
	restore->rig->generation = SAVED_GENERATION;
	if (restore->source == SOURCE_ANON)
		memcpy(ram->hva, restore->image.hva, ram->size);
	if (ram->fd >= 0) {
		err = memory_write_file(ram, restore->image.hva);
		if (err)
			return err;
	}
	if (has_server(restore))
		return start_server(restore);
	return 0;
}

static int run_guest(struct restore *restore)
{
	int err = 0, guest_err;

	rig_start_sweep(restore->rig, restore->sweep_flags);
	if (has_server(restore)) {
		err = serve_guest(restore);
		/* After an error, this is what lets the guest finish. */
		stop_server(restore);
	}
	guest_err = rig_wait(restore->rig);
	if (err)
		return err;
	return guest_err;
}

/* Returns the wrong bytes in the stamps of the pages that the guest visits. */
static uint64_t check_stamps(const struct rig *rig, uint32_t generation)
{
	uint64_t page_size = host_page_size(), wrong = 0;

	for (uint64_t id = 0; id < rig->ram.nr_pages; id += rig->stride)
		wrong += bytes_differing(
			*(uint64_t *)(rig->ram.hva + id * page_size),
			page_stamp(id, generation));
	return wrong;
}

/* The guest's writes must have reached the host's pages, but not its file. */
static int check_host(struct restore *restore)
{
	const struct rig *rig = restore->rig;
	int err;

	restore->wrong_on_host += check_stamps(rig, rig->generation);
	if (restore->source != SOURCE_FILE)
		return 0;
	err = memory_discard(&rig->ram, 0, rig->ram.size);
	if (err)
		return err;
	restore->wrong_in_file += check_stamps(rig, SAVED_GENERATION);
	return 0;
}

/* End the phase, and open its sample. */
static void begin_counts(const struct rig *rig, struct phase *phase)
{
	double nr_pages = (double)rig_nr_visits(rig);

	phase_end(phase);
	record_begin_sample(phase->name, 0);
	rig_record_counts(rig, phase);
	record_number("mapped_around_per_page",
		      counts_get(&phase->counts, "stage2_mapped_around") /
			      nr_pages);
}

static bool only_reads(const struct restore *restore)
{
	return !(restore->sweep_flags & SWEEP_WRITE);
}

/* A page that is mapped already may now have to be copied, or made writable. */
static int write_after_reading(struct restore *restore)
{
	uint32_t order = restore->sweep_flags & ~SWEEP_READ;

	if (write_all)
		restore->rig->stride = 1;
	return rig_sweep(restore->rig, order | SWEEP_WRITE);
}

static int run_counted(struct restore *restore)
{
	struct phase phase;
	int err = load_image(restore);

	if (err)
		return err;
	phase_begin(restore->rig, &phase, "counted");
	err = run_guest(restore);
	if (err)
		return err;
	begin_counts(restore->rig, &phase);
	if (has_server(restore))
		record_u64("misses", restore->misses);
	record_end();

	if (only_reads(restore)) {
		phase_begin(restore->rig, &phase, "write_after_counted");
		err = write_after_reading(restore);
		if (err)
			return err;
		begin_counts(restore->rig, &phase);
		record_end();
	}

	err = rig_sweep(restore->rig, SWEEP_READ | SWEEP_BODY);
	if (err)
		return err;
	return check_host(restore);
}

static void sample_time(const struct rig *rig, const char *name)
{
	double elapsed_ns = rig->result.elapsed_ns;

	record_begin_sample(name, rig->repeat);
	record_number("elapsed_ns", elapsed_ns);
	record_number("ns_per_page", elapsed_ns * rig->vm->nr_vcpus /
					     (double)rig_nr_visits(rig));
	record_u64("wrong_bytes", rig->result.wrong_bytes);
	record_end();
}

static int run_timed(struct restore *restore)
{
	int err = load_image(restore);

	if (err)
		return err;
	err = run_guest(restore);
	if (err)
		return err;
	sample_time(restore->rig, "timed");

	/* The same visits with everything mapped cost only the guest's own work. */
	err = rig_sweep(restore->rig, restore->sweep_flags);
	if (err)
		return err;
	sample_time(restore->rig, "control");

	if (only_reads(restore)) {
		err = write_after_reading(restore);
		if (err)
			return err;
		sample_time(restore->rig, "write_after");
	}
	return check_host(restore);
}

static int run_passes(struct restore *restore)
{
	struct rig *rig = restore->rig;
	int err = run_counted(restore);

	if (err)
		return err;
	err = rig_stop_counting(rig);
	if (err)
		return err;
	while (headline_may_repeat(rig->repeat, options.nr_repeats)) {
		err = run_timed(restore);
		if (err)
			return err;
		rig_end_repeat(rig);
	}

	rig_finish(rig);
	record_check("host_data", !restore->wrong_on_host,
		     "%" PRIu64 " wrong bytes", restore->wrong_on_host);
	if (restore->source == SOURCE_FILE)
		record_check("file_unchanged", !restore->wrong_in_file,
			     "%" PRIu64 " bytes differ",
			     restore->wrong_in_file);
	return 0;
}

static int set_up(struct restore *restore)
{
	struct memory_kind kind = source_kinds[restore->source];
	struct memory *ram = &restore->rig->ram;
	/* The image, RAM, and the page cache behind a private file's copies. */
	uint64_t nr_copies = restore->source == SOURCE_FILE ? 3 : 2;
	int err = memory_check_available(nr_copies * ram->size);

	if (err)
		return err;
	if (kind.store != STORE_ANON) {
		err = memory_attach_file(ram, kind, dir);
		if (err)
			return err;
	}
	err = memory_alloc(&restore->image, BACKING_ANON, ram->size);
	if (err)
		return err;
	rig_fill(&restore->image, SAVED_GENERATION);

	restore->nr_chunks = howmany(ram->size, restore->chunk_size);
	restore->supplied = malloc(bitmap_bytes(restore->nr_chunks));
	if (!restore->supplied)
		return fail_errno(ENOMEM, "cannot set up the restore");
	return 0;
}

static int run_case(struct rig *rig, unsigned int variant)
{
	unsigned int access = variant % RIG_NR_ACCESSES;
	unsigned int order = variant / RIG_NR_ACCESSES % NR_ORDERS;
	struct restore restore = {
		.rig = rig,
		.source = variant / RIG_NR_ACCESSES / NR_ORDERS,
		.sweep_flags = rig_access_flags[access] | order_flags[order],
		.uffd = -1,
		.chunk_size = ALIGN_UP(chunk_size, rig->ram.granule),
	};
	int err;

	record_begin_case("restore");
	record_text("source", source_names[restore.source]);
	if (has_server(&restore))
		record_u64("chunk", restore.chunk_size);
	record_u64("size", rig->ram.size);
	record_u64("vcpus", rig->vm->nr_vcpus);
	record_text("order", order_names[order]);
	record_text("access", rig_access_names[access]);
	record_u64("stride", stride);
	if (write_all && only_reads(&restore))
		record_text("writes", "all");
	headline_record_part();
	rig_end_case(rig);

	err = set_up(&restore);
	if (!err)
		err = run_passes(&restore);
	memory_free(&restore.image);
	free(restore.supplied);
	return err;
}

static int run_restore(void)
{
	uint64_t variants = 0;

	if (write_all && (is_chosen(sources, SOURCE_COPY) ||
			  is_chosen(sources, SOURCE_CONTINUE)))
		return misuse(
			"--write-all needs a --source with no server: anon, file or memfd");

	for_each_choice(source, sources) {
		for_each_choice(order, orders)
			variants |= accesses << (source * NR_ORDERS + order) *
							RIG_NR_ACCESSES;
	}
	return rig_run_cases(&options, variants, run_case);
}

SCENARIO(restore, "start a guest on saved memory that KVM has not mapped yet",
	 option_table, run_restore);
