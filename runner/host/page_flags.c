// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/page_flags.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define KPAGEFLAGS "/proc/kpageflags"

bool page_flags_usable(void)
{
	return !access(KPAGEFLAGS, R_OK);
}

int page_flags_read(uint64_t pfn, uint64_t *flags)
{
	int err = 0, fd = open(KPAGEFLAGS, O_RDONLY | O_CLOEXEC);

	*flags = 0;
	if (fd < 0)
		return fail_errno(errno, "cannot open " KPAGEFLAGS);
	if (pread(fd, flags, sizeof(*flags), (off_t)(pfn * sizeof(*flags))) < 0)
		err = fail_errno(errno, "cannot read a page's flags");
	close(fd);
	return err;
}
