// SPDX-License-Identifier: GPL-2.0-only
#include "runner/selftests/around/proof.h"

#include <inttypes.h>

#include "runner/harness/record.h"

#define COUNTER "stage2_mapped_around"

int around_count_or_skip(struct rig *rig, const char *name)
{
	static const char *const names[] = { COUNTER, "inval_numa",
					     "stage2_retries", NULL };
	int err = rig_set_counters(rig, names);

	if (err)
		return err;
	if (counters_how(rig->counters, COUNTER))
		return 0;
	record_skip(name, "this kernel does not map around a fault");
	return 1;
}

void around_check_mapped(struct phase *phase, uint64_t nr_pages)
{
	double nr_mapped;

	phase_end(phase);
	nr_mapped = counts_get(&phase->counts, COUNTER);
	record_begin_sample(phase->name, 0);
	record_number("mapped_around", nr_mapped);
	record_end();
	record_check("neighbours_mapped", nr_mapped >= (double)nr_pages,
		     "%.0f pages were mapped ahead, not %" PRIu64, nr_mapped,
		     nr_pages);
}
