// SPDX-License-Identifier: GPL-2.0-only
/*
 * The headline table, for bench and compare alike. runner/bench/headline.c says
 * what each part runs. Rows where the series gains nothing, or loses, belong here
 * as much as the others.
 */
#include "cli/results/headline.h"
#include "cli/results/words.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

/* clang-format off */
const struct headline_row headline_rows[] = {
	{ "reader", "whole", "faults_per_page", "Reader: faults per page over a snapshot" },
	{ "reader", "release", "locks_per_call", "Reader: mmu_lock acquisitions per release" },
	{ "reader", "release", "tlb_flushes_per_call", "Reader: TLB flushes per release" },
	{ "reader_timed", "after_release", "p99_ns", "Reader: p99 after a snapshot" },
	{ "reader_timed", "control", "p99_ns", "Reader: p99 undisturbed" },

	{ "writer", "live", "faults_per_page", "Writer: faults per page, racing a snapshot" },
	{ "writer", "after_release", "faults_per_page", "Writer: faults per page after a snapshot" },
	{ "writer_timed", "live", "elapsed_ns", "Writer: time to take a snapshot" },
	{ "writer", "live", "wrong_bytes", "Writer: wrong bytes in the snapshot" },

	{ "restore", "counted", "faults_per_page", "Restore: faults per resident page" },
	{ "restore_file", "counted", "faults_per_page", "Restore: faults per page of a cached file" },
	{ "restore_file", "timed", "ns_per_page", "Restore: time per page of a cached file" },
	{ "restore_sparse", "timed", "ns_per_page", "Restore: time per page, reading one in 32" },

	{ "reclaim", "counted", "tlb_flushes_per_evicted_page", "Reclaim: TLB flushes per page evicted" },
	{ "reclaim", "timed", "ns_per_evicted_page", "Reclaim: time to evict a page" },
	{ "reclaim", "counted", "hot_evicted", "Reclaim: pages evicted while in use" },
	{}
};
/* clang-format on */

static const char *part_of(json_t *test_case)
{
	return json_get_text(json_object_get(test_case, "parameters"),
			     HEADLINE_PART);
}

json_t *headline_run(json_t *result)
{
	return json_array_get(json_object_get(result, "runs"), 0);
}

static json_t *cases_of(json_t *result)
{
	return json_object_get(headline_run(result), "cases");
}

bool headline_is_result(json_t *result)
{
	json_t *test_case;
	size_t i;

	if (json_array_size(json_object_get(result, "runs")) != 1)
		return false;
	json_array_foreach(cases_of(result), i, test_case)
		if (!part_of(test_case))
			return false;
	return json_array_size(cases_of(result));
}

json_t *headline_find_case(json_t *result, const struct headline_row *row)
{
	json_t *test_case;
	size_t i;

	json_array_foreach(cases_of(result), i, test_case)
		if (text_equal(part_of(test_case), row->part))
			return test_case;
	return NULL;
}

char *headline_describe_guest(json_t *result)
{
	json_t *first = json_array_get(cases_of(result), 0);
	json_t *parameters = json_object_get(first, "parameters");
	json_auto_t *guest = json_pack("{sO* sO*}", "size",
				       json_object_get(parameters, "size"),
				       "vcpus",
				       json_object_get(parameters, "vcpus"));
	AUTO_FREE char *words = words_for_parameters(guest, NULL);

	return xasprintf("Each guest: %s", words ?: "not stated");
}
