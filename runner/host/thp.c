// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/thp.h"

#include <string.h>

#include "runner/harness/host_wide.h"
#include "runner/host/knob.h"
#include "runner/harness/undo.h"

#define MIN_FREE "/proc/sys/vm/min_free_kbytes"

static int note_min_free(const char *original, const char *value)
{
	int err = undo_begin(JOURNAL_SETTING, MIN_FREE, original);

	if (!err)
		undo_commit(value);
	return err;
}

/*
 * Each write to a policy raises min_free_kbytes to what khugepaged likes, over
 * a value that the operator chose. So does the write that undoes it. Noted first,
 * min_free_kbytes is put back last; and once it has moved, whatever it is then.
 */
int thp_set_policy(const char *path, const char *policy)
{
	static bool moved;
	char before[24], after[24];
	int err = host_wide_check_path(path);

	if (err)
		return err;
	err = knob_read(MIN_FREE, before, sizeof(before));
	if (err)
		return fail_errno(-err, "cannot read " MIN_FREE);
	err = note_min_free(before, JOURNAL_NO_VALUE) ?:
		      knob_set(path, "%s", policy);
	if (err)
		return err;

	knob_read(MIN_FREE, after, sizeof(after));
	moved |= strcmp(before, after) != 0;
	return moved ? 0 : note_min_free(before, after);
}
