// SPDX-License-Identifier: GPL-2.0-only
/* The other holders of a page, into whose copy a guest write could stray. */
#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runner/selftests/matrix/matrix.h"

int child_read(struct trial *trial, pid_t child, const struct probe *probe,
	       uint64_t *value)
{
	struct iovec local = { .iov_len = sizeof(*value) };
	struct iovec remote = { (void *)probe_word(trial, probe),
				sizeof(*value) };

	local.iov_base = value;
	if (process_vm_readv(child, &local, 1, &remote, 1, 0) < 0)
		return fail_errno(errno, "cannot read a child's memory");
	return 0;
}

static int expect_in_child(struct trial *trial, pid_t child,
			   const struct probe *probe, uint64_t if_private)
{
	uint64_t value = 0, expected = if_private;
	int err;

	if (trial->memory.kind.shared)
		expected = probe->original;
	err = child_read(trial, child, probe, &value);
	if (err)
		return err;
	return trial_expect(trial, probe, "the child", value, expected);
}

int check_child(struct trial *trial)
{
	if (!trial->child)
		return 0;
	for_each_probe(probe, trial) {
		int err = expect_in_child(trial, trial->child, probe,
					  probe->inherited);

		if (err)
			return err;
	}
	return 0;
}

static int check_probe(struct trial *trial, const struct probe *probe)
{
	uint64_t value = 0;
	int err;

	if (trial->sharer)
		return expect_in_child(trial, trial->sharer, probe,
				       probe->original);
	if (trial->twin.hva) {
		value = *(volatile uint64_t *)(trial->twin.hva + probe->offset);
		return trial_expect(trial, probe, "the twin", value,
				    probe->original);
	}
	if (trial->memory.fd < 0)
		return 0;
	err = memory_read_file(&trial->memory, probe->offset, &value);
	if (err)
		return err;
	return trial_expect(trial, probe, "the file", value, probe->original);
}

int check_witnesses(struct trial *trial)
{
	int err = check_child(trial);

	if (err)
		return err;
	for_each_probe(probe, trial) {
		err = check_probe(trial, probe);
		if (err)
			return err;
	}
	return 0;
}
