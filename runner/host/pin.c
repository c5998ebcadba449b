// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/pin.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define GUP_TEST "/sys/kernel/debug/gup_test"

/* From mm/gup_test.h, which is not exported. */
struct pin_longterm_test {
	uint64_t addr;
	uint64_t size;
	uint32_t flags;
};
#define PIN_LONGTERM_TEST_START _IOW('g', 7, struct pin_longterm_test)
#define PIN_LONGTERM_TEST_FLAG_USE_WRITE 1

bool pin_usable(void)
{
	return !access(GUP_TEST, R_OK | W_OK);
}

int pin_open(void *hva, uint64_t size)
{
	struct pin_longterm_test pin = {
		.addr = (uintptr_t)hva,
		.size = size,
		.flags = PIN_LONGTERM_TEST_FLAG_USE_WRITE,
	};
	int err, fd = open(GUP_TEST, O_RDWR | O_CLOEXEC);

	if (fd < 0) {
		err = fail_errno(errno, "cannot open " GUP_TEST);
		hint("pinning needs root and CONFIG_GUP_TEST");
		return err;
	}
	if (ioctl(fd, PIN_LONGTERM_TEST_START, &pin)) {
		err = fail_errno(errno, "cannot pin guest memory");
		close(fd);
		return err;
	}
	return fd;
}
