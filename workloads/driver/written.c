// SPDX-License-Identifier: GPL-2.0-only
#include "workloads/driver/written.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

#include "lib/faults.h"
#include "workloads/driver/trace.h"

#define PAGE_BYTES 4096
#define CHUNK_BYTES (256 * KIB)

static bool add_page(struct written *written, uint64_t offset)
{
	bool *seen = &written->seen[offset / PAGE_BYTES];

	if (*seen)
		return false;
	*seen = true;
	written->pages++;
	return true;
}

static void note_fault(const struct trace_hit *hit, void *arg)
{
	struct written *written = arg;
	uint64_t gpa;

	if (hit->pid != written->pid)
		return;
	memcpy(&gpa, hit->fields + written->address_offset, sizeof(gpa));
	if (gpa >= 4 * GIB)
		gpa -= 4 * GIB - LOW_RAM;
	else if (gpa >= LOW_RAM)
		return;
	if (gpa >= written->size)
		return;
	written->write_faults++;
	written->pages_faulted += add_page(written, gpa);
}

int written_start(struct written *written, struct qemu *qemu, uint64_t size)
{
	const struct trace_config config = {
		.events = { FAULT_EVENT_X86_64 },
		.filter = "error_code & 2", /* a write, on AMD and on Intel */
		.handle = note_fault,
		.arg = written,
	};

	*written = (struct written){
		.size = size,
		.pid = qemu->child.pid,
		.address_offset =
			trace_field_offset(FAULT_EVENT_X86_64, "fault_address"),
		.seen = calloc(size / PAGE_BYTES, sizeof(bool)),
	};
	if (written->address_offset < 0)
		return written->address_offset;
	if (!written->seen)
		return fail_errno(ENOMEM, "cannot count written pages");
	return trace_start(&written->trace, &config);
}

int written_stop(struct written *written)
{
	int err = trace_stop(written->trace);

	written->trace = NULL;
	return err;
}

static int read_chunk(const struct qemu *qemu, char *from, char *to)
{
	struct iovec ours = { to, CHUNK_BYTES }, theirs = { from, CHUNK_BYTES };

	if (process_vm_readv(qemu->child.pid, &ours, 1, &theirs, 1, 0) ==
	    CHUNK_BYTES)
		return 0;
	return fail_errno(errno, "cannot read guest RAM");
}

int written_compare(struct written *written, struct qemu *qemu,
		    struct qemu *restored)
{
	static char now[CHUNK_BYTES], then[CHUNK_BYTES];
	char *ram = NULL, *saved = NULL;
	int err;

	err = qemu_find_ram(qemu, &ram);
	if (err)
		return err;
	err = qemu_find_ram(restored, &saved);
	if (err)
		return err;
	for (uint64_t at = 0; at < written->size; at += CHUNK_BYTES) {
		err = read_chunk(qemu, ram + at, now);
		if (err)
			return err;
		err = read_chunk(restored, saved + at, then);
		if (err)
			return err;
		for (size_t i = 0; i < CHUNK_BYTES; i += PAGE_BYTES) {
			if (!memcmp(now + i, then + i, PAGE_BYTES))
				continue;
			written->pages_changed++;
			add_page(written, at + i);
		}
	}
	return 0;
}

void written_destroy(struct written *written)
{
	written_stop(written);
	free(written->seen);
}
