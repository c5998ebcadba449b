// SPDX-License-Identifier: GPL-2.0-only
/* Actions that evict or move many pages at once, and must change no byte. */
#include <errno.h>
#include <unistd.h>

#include "runner/host/numa.h"
#include "runner/host/pagemap.h"
#include "runner/host/swap.h"
#include "runner/selftests/matrix/matrix.h"

/* Linux passes over a page that is busy. */
#define MAX_TRIES 20

/* Returns how many probes it took from their place, or an error. */
typedef int (*displace_fn)(struct trial *trial);

static char *probe_hva(const struct trial *trial, const struct probe *probe)
{
	return trial->memory.hva + probe->offset - PROBE_BYTE;
}

static int evict(struct trial *trial)
{
	int err, nr_gone = 0;

	/* A clean page is freed at once, with no write-out to wait for. */
	if (trial->memory.kind.store == STORE_FILE && trial->source->copies &&
	    fdatasync(trial->memory.fd))
		return fail_errno(errno, "cannot write a file back");
	if (madvise(trial->memory.hva + trial->start, trial->size,
		    MADV_PAGEOUT))
		return fail_errno(errno, "cannot evict guest memory");

	for_each_probe(probe, trial) {
		uint64_t entry;

		err = pagemap_read(probe_hva(trial, probe), 1, &entry);
		if (err)
			return err;
		nr_gone += !(entry & PAGEMAP_PRESENT);
	}
	return nr_gone;
}

static int count_on_node(void **pages, size_t nr_pages, int node)
{
	int nr_there = 0;

	for (size_t i = 0; i < nr_pages; i++) {
		int found, err = numa_find_page(pages[i], &found);

		if (err)
			return err;
		nr_there += found == node;
	}
	return nr_there;
}

static int migrate(struct trial *trial)
{
	void *pages[MAX_PROBES];
	size_t nr_pages = 0;
	int before, after, node, err;

	for_each_probe(probe, trial) {
		if (probe->in_range)
			pages[nr_pages++] = probe_hva(trial, probe);
	}
	before = count_on_node(pages, nr_pages, 0);
	if (before < 0)
		return before;
	node = before > 0;
	before = count_on_node(pages, nr_pages, node);
	if (before < 0)
		return before;

	err = numa_move_pages(pages, nr_pages, node);
	if (err)
		return fail_errno(-err, "cannot move guest memory");
	after = count_on_node(pages, nr_pages, node);
	if (after < 0)
		return after;
	return after > before ? after - before : 0;
}

/* Neither way takes a page that others map too, so then none need go. */
static int displace(struct trial *trial, displace_fn take, bool shared)
{
	for (int i = 0; i < MAX_TRIES; i++) {
		int ret = memory_drain_lru_batches();

		if (!ret)
			ret = take(trial);
		if (ret < 0)
			return ret;
		if (ret || shared)
			return trial_inspect(trial);
	}
	return trial_fail(trial, "no page left its place");
}

static int displace_and_use(struct trial *trial, displace_fn take, bool shared)
{
	int err;

	err = displace(trial, take, shared);
	if (err)
		return err;
	return trial_read_and_write(trial);
}

/* First as the backing has the pages, and then as the guest has written them. */
static int displace_twice(struct trial *trial, displace_fn take)
{
	int err;

	err = displace_and_use(trial, take, trial->source->copies);
	if (err)
		return err;
	return displace_and_use(trial, take, false);
}

const char *lacks_eviction(const struct source *source)
{
	if (source->kind.pages == PAGES_HUGETLB)
		return "hugetlb is never evicted";
	if (!swap_total_bytes())
		return "no swap";
	return NULL;
}

int run_evict(struct trial *trial)
{
	return displace_twice(trial, evict);
}

const char *lacks_clean_entries(const struct source *source)
{
	if (source->kind.store != STORE_MEMFD || !source->kind.shared)
		return "only a shared memfd is writable while clean";
	return lacks_eviction(source);
}

/*
 * Reading a hole gives the host a clean entry, through which KVM lets the guest
 * write. The host then sees no need to flush its own TLBs before the write-out.
 * A page that is dirty already would get a dirty entry.
 */
int run_evict_clean(struct trial *trial)
{
	int err;

	if (madvise(trial->memory.hva, trial->memory.size, MADV_REMOVE))
		return fail_errno(errno, "cannot punch a hole in guest memory");
	for_each_probe(probe, trial)
		probe_set(probe, 0);
	err = trial_read_and_write(trial);
	if (err)
		return err;
	return displace_and_use(trial, evict, false);
}

const char *lacks_lazy_free(const struct source *source)
{
	if (source->kind.store != STORE_ANON || source->copies)
		return "only a process's own pages are freed lazily";
	return lacks_eviction(source);
}

/* Such a page has an invalidation that cannot wait, amid others that can. */
int run_evict_lazy(struct trial *trial)
{
	struct probe *lazy = &trial->probes[0];
	int err;

	/* Take the second in the range, so that one comes before it. */
	for_each_probe(probe, trial) {
		if (probe->in_range && probe != &trial->probes[0] &&
		    (lazy == &trial->probes[0] || probe->offset < lazy->offset))
			lazy = probe;
	}
	if (madvise(probe_hva(trial, lazy), host_page_size(), MADV_FREE))
		return fail_errno(errno, "cannot free a page lazily");
	err = displace(trial, evict, false);
	if (err)
		return err;
	if (!*probe_word(trial, lazy))
		lazy->value = 0;
	return trial_read_and_write(trial);
}

const char *lacks_migration(const struct source *source)
{
	(void)source;
	if (!numa_has_node(1))
		return "one node";
	return NULL;
}

int run_migrate(struct trial *trial)
{
	return displace_twice(trial, migrate);
}
