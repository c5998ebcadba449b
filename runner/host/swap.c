// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/swap.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/loop.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/swap.h>
#include <unistd.h>

#include "runner/harness/host_wide.h"
#include "runner/harness/revert.h"
#include "runner/harness/undo.h"
#include "runner/host/knob.h"

#define LOOP_CONTROL "/dev/loop-control"
#define SWAP_MAGIC "SWAPSPACE2"
#define SWAP_INFO_OFFSET 1024

uint64_t swap_total_bytes(void)
{
	return meminfo_or_zero("SwapTotal");
}

uint64_t swap_free_bytes(void)
{
	return meminfo_or_zero("SwapFree");
}

int swap_check_available(uint64_t size)
{
	uint64_t available = swap_free_bytes();

	if (size <= available)
		return 0;
	fail(ENOSPC,
	     "this needs %" PRIu64 " MiB of swap, and %" PRIu64 " MiB are free",
	     to_mib(size), to_mib(available));
	hint("add swap (in the lab, with --swap), or choose a smaller --size");
	return -ENOSPC;
}

int swap_stop_readahead(void)
{
	return knob_set(SWAP_PAGE_CLUSTER, "0");
}

/* The first page holds a version and the last page's number, then the magic. */
static int create_swap_file(uint64_t size)
{
	uint64_t page_size = host_page_size();
	uint32_t info[] = { 1, size / page_size - 1 };
	size_t len = strlen(SWAP_MAGIC);
	int err, fd = memfd_create(JOURNAL_SWAP_MEMFD, MFD_CLOEXEC);

	if (fd >= 0 && !fallocate(fd, 0, 0, (off_t)size) &&
	    pwrite(fd, info, sizeof(info), SWAP_INFO_OFFSET) > 0 &&
	    pwrite(fd, SWAP_MAGIC, len, (off_t)(page_size - len)) > 0)
		return fd;
	err = fail_errno(errno, "cannot create a swap file");
	if (fd >= 0)
		close(fd);
	return err;
}

static int find_free_device(void)
{
	int nr, control = open(LOOP_CONTROL, O_RDWR | O_CLOEXEC);

	if (control < 0)
		return fail_errno(errno, "cannot open " LOOP_CONTROL);
	nr = ioctl(control, LOOP_CTL_GET_FREE);
	if (nr < 0)
		nr = fail_errno(errno, "there is no free loop device");
	close(control);
	return nr;
}

/* The device lets go of the file once swap, its last user, has closed it. */
static int swap_on_device(const char *device, int file)
{
	struct loop_config config = { .fd = file,
				      .info.lo_flags = LO_FLAGS_AUTOCLEAR };
	int err = 0, loop = open(device, O_RDWR | O_CLOEXEC);

	if (loop < 0)
		return fail_errno(errno, "cannot open %s", device);
	if (ioctl(loop, LOOP_CONFIGURE, &config))
		err = fail_errno(errno, "cannot set up %s", device);
	else if (swapon(device, SWAP_FLAG_PREFER | SWAP_FLAG_PRIO_MASK))
		err = fail_errno(errno, "cannot swap to %s", device);
	close(loop);
	return err;
}

static int swap_on_file(int file)
{
	int err, nr = find_free_device();
	char device[32];

	if (nr < 0)
		return nr;
	snprintf(device, sizeof(device), "/dev/loop%d", nr);
	err = undo_begin(JOURNAL_SWAP, device, JOURNAL_NO_VALUE);
	if (err)
		return err;
	err = swap_on_device(device, file);
	undo_commit(JOURNAL_NO_VALUE);
	return err;
}

int loop_swap_on(uint64_t size)
{
	int file, err = host_wide_check_path(LOOP_CONTROL);

	if (err)
		return err;
	file = create_swap_file(size);
	if (file < 0)
		return file;
	err = swap_on_file(file);
	close(file);
	return err;
}

/* The device's number may since have gone to someone else's swap. */
int loop_swap_revert(const struct journal_entry *entry)
{
	char backing[sizeof(entry->path) + sizeof(JOURNAL_LOOP_BACKING)];

	snprintf(backing, sizeof(backing), JOURNAL_LOOP_BACKING,
		 basename(entry->path));
	if (!knob_contains(backing, JOURNAL_SWAP_MEMFD))
		return 0;
	if (!swapoff(entry->path))
		return REVERTED;
	if (errno == EINVAL) /* it is not swap */
		return 0;
	return fail_errno(errno, "cannot stop swapping to %s", entry->path);
}
