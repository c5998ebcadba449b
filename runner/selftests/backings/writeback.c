// SPDX-License-Identifier: GPL-2.0-only
/* Every guest write reaches the disk, though writeback leaves its mappings. */
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "runner/harness/record.h"
#include "runner/selftests/backings/backings.h"

enum round {
	ROUND_PLAIN,
	ROUND_RACING,
	ROUND_UNMAPPED,
	NR_ROUNDS
};

static int write_back(const struct rig *rig)
{
	if (fdatasync(rig->ram.fd))
		return fail_errno(errno, "cannot write guest memory back");
	return 0;
}

static int write_during_writeback(struct rig *rig)
{
	int err, guest_err;

	rig_start_sweep(rig, SWEEP_READ | SWEEP_WRITE);
	do {
		err = write_back(rig);
	} while (!err && vm_is_busy(rig->vm));
	guest_err = rig_wait(rig);
	return err ?: guest_err;
}

static int check_disk(const struct rig *rig)
{
	uint64_t nr_missing = 0, word;

	for (uint64_t id = 0; id < rig->ram.nr_pages; id += rig->stride) {
		int err = memory_read_file(&rig->ram, id * host_page_size(),
					   &word);

		if (err)
			return err;
		nr_missing += word != page_stamp(id, rig->generation);
	}
	record_check("disk_has_every_write", !nr_missing,
		     "%" PRIu64 " writes missed the disk", nr_missing);
	return 0;
}

static int play_round(struct rig *rig, enum round round)
{
	int err;

	err = write_back(rig);
	if (err)
		return err;
	err = rig_sample_sweep(rig, "after_writeback", SWEEP_READ);
	if (err)
		return err;

	/* If this dirtied the clean pages, no later write would tag them. */
	if (round == ROUND_UNMAPPED) {
		err = memory_discard(&rig->ram, 0, rig->ram.size);
		if (err)
			return err;
	}

	if (round == ROUND_RACING)
		err = write_during_writeback(rig);
	else
		err = rig_sweep(rig, SWEEP_WRITE);
	if (err)
		return err;
	err = write_back(rig);
	if (err)
		return err;
	return check_disk(rig);
}

int backings_writeback(struct rig *rig)
{
	int err = ram_renew(rig);

	for (; !err && rig->repeat < NR_ROUNDS; rig->repeat++)
		err = play_round(rig, rig->repeat);
	return err;
}
