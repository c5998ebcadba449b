// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/uffd.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OPEN_FLAGS (O_CLOEXEC | O_NONBLOCK)

/* KVM faults in kernel mode, so UFFD_USER_MODE_ONLY is of no use. */
static int create_uffd(void)
{
	int fd = (int)syscall(SYS_userfaultfd, OPEN_FLAGS);
	int device, err = -errno;

	if (fd >= 0)
		return fd;
	device = open("/dev/userfaultfd", O_RDWR | O_CLOEXEC);
	if (device < 0)
		return err;
	fd = ioctl(device, USERFAULTFD_IOC_NEW, OPEN_FLAGS);
	close(device);
	if (fd < 0)
		return err;
	return fd;
}

static int open_with_features(uint64_t features)
{
	struct uffdio_api api = {
		.api = UFFD_API,
		.features = features | UFFD_FEATURE_PAGEFAULT_FLAG_WP,
	};
	uint64_t wanted = api.features;
	int fd = create_uffd();

	if (fd < 0)
		return fd;
	if (!ioctl(fd, UFFDIO_API, &api) && (api.features & wanted) == wanted)
		return fd;
	close(fd);
	return -ENOTSUP;
}

bool uffd_supported(uint64_t features)
{
	int fd = open_with_features(features);

	if (fd >= 0)
		close(fd);
	return fd != -ENOTSUP && fd != -ENOSYS;
}

static int report_open(int fd, const char *purpose)
{
	if (fd < 0)
		fail_errno(-fd, "cannot use userfaultfd %s", purpose);
	if (fd == -EPERM)
		hint("run as root, or get access to /dev/userfaultfd");
	return fd;
}

int uffd_open(uint64_t features)
{
	return report_open(open_with_features(features), "write protection");
}

int uffd_register(int uffd, void *hva, uint64_t size)
{
	struct uffdio_register request = {
		.range = { (uintptr_t)hva, size },
		.mode = UFFDIO_REGISTER_MODE_WP,
	};

	if (ioctl(uffd, UFFDIO_REGISTER, &request))
		return fail_errno(errno, "UFFDIO_REGISTER failed");
	return 0;
}

int uffd_open_for(const struct memory *ram, uint64_t features)
{
	int err, uffd;

	if (ram->kind.store == STORE_MEMFD || ram->kind.pages == PAGES_HUGETLB)
		features |= UFFD_FEATURE_WP_HUGETLBFS_SHMEM;
	uffd = uffd_open(features);
	if (uffd < 0)
		return uffd;
	err = uffd_register(uffd, ram->hva, ram->size);
	if (err) {
		close(uffd);
		return err;
	}
	return uffd;
}

static int change_protection(int uffd, void *hva, uint64_t size, uint64_t mode)
{
	struct uffdio_writeprotect request = {
		.range = { (uintptr_t)hva, size },
		.mode = mode,
	};

	if (ioctl(uffd, UFFDIO_WRITEPROTECT, &request))
		return fail_errno(errno, "UFFDIO_WRITEPROTECT failed");
	return 0;
}

int uffd_protect(int uffd, void *hva, uint64_t size)
{
	return change_protection(uffd, hva, size, UFFDIO_WRITEPROTECT_MODE_WP);
}

int uffd_unprotect(int uffd, void *hva, uint64_t size)
{
	return change_protection(uffd, hva, size, 0);
}

int uffd_next_fault(int uffd, int timeout_ms, char **hva)
{
	struct pollfd pollfd = { .fd = uffd, .events = POLLIN };
	struct uffd_msg msg;

	if (timeout_ms && poll(&pollfd, 1, timeout_ms) < 0 && errno != EINTR)
		return fail_errno(errno, "cannot wait for userfaultfd");
	if (read(uffd, &msg, sizeof(msg)) < 0) {
		if (errno == EAGAIN)
			return 0;
		return fail_errno(errno, "cannot read from userfaultfd");
	}
	if (msg.event != UFFD_EVENT_PAGEFAULT)
		return fail(EPROTO, "unexpected userfaultfd event %u",
			    msg.event);

	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	*hva = (char *)(uintptr_t)msg.arg.pagefault.address;
	return 1;
}

static int open_registered(void *hva, uint64_t size, uint64_t mode)
{
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register request = {
		.range = { (uintptr_t)hva, size },
		.mode = mode,
	};
	int err, uffd = create_uffd();

	if (uffd < 0)
		return uffd;
	if (ioctl(uffd, UFFDIO_API, &api) ||
	    ioctl(uffd, UFFDIO_REGISTER, &request)) {
		err = -errno;
		close(uffd);
		return err;
	}
	return uffd;
}

int uffd_open_missing(void *hva, uint64_t size)
{
	return open_registered(hva, size, UFFDIO_REGISTER_MODE_MISSING);
}

int uffd_open_paging(const struct memory *ram)
{
	int fd;

	if (ram->kind.store != STORE_MEMFD) {
		fd = uffd_open_missing(ram->hva, ram->size);
		return report_open(fd, "for missing pages");
	}
	fd = open_registered(ram->hva, ram->size, UFFDIO_REGISTER_MODE_MINOR);
	return report_open(fd, "for minor faults");
}

int uffd_copy(int uffd, void *hva, const void *from, uint64_t size)
{
	struct uffdio_copy request = {
		.dst = (uintptr_t)hva,
		.src = (uintptr_t)from,
		.len = size,
	};

	if (ioctl(uffd, UFFDIO_COPY, &request))
		return fail_errno(errno, "UFFDIO_COPY failed");
	return 0;
}

int uffd_continue(int uffd, void *hva, uint64_t size)
{
	struct uffdio_continue request = { .range = { (uintptr_t)hva, size } };

	if (ioctl(uffd, UFFDIO_CONTINUE, &request))
		return fail_errno(errno, "UFFDIO_CONTINUE failed");
	return 0;
}
