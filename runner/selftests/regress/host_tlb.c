// SPDX-License-Identifier: GPL-2.0-only
/* The host's own TLB, which neither the guest nor the checker can see. */
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runner/harness/record.h"
#include "runner/selftests/regress/regress.h"

#define NR_ROUNDS 100

/* Through the kernel, so that a refusal is an error and not a signal. */
static bool can_write(void *word)
{
	return !syscall(SYS_getcpu, word, NULL, NULL);
}

/* Giving write access back may leave the TLB alone. Taking it away may not. */
int regress_host_write(struct rig *rig, const char *name)
{
	size_t size = host_page_size();
	void *page = rig->ram.hva;
	unsigned int nr_wrong = 0;

	for (int round = 0; round < NR_ROUNDS; round++) {
		int err;

		if (!can_write(page))
			nr_wrong++;
		err = memory_protect(&rig->ram, 0, size, PROT_READ);
		if (err)
			return err;
		if (can_write(page))
			nr_wrong++;
		err = memory_protect(&rig->ram, 0, size, PROT_RW);
		if (err)
			return err;
	}
	record_check(name, !nr_wrong, "%u host writes ignored the protection",
		     nr_wrong);
	return 0;
}
