// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: vmm --name NAME MIB FILE
 *
 * The least that unstall takes for a VMM: a VM, and MIB of RAM in small pages.
 * It keeps taking its mmap lock for writing, and answers each empty line with
 * the longest that this took since the line before, in microseconds.
 *
 * It also maps a page of FILE, through which a test can get the lock stuck.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

static long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void *map(size_t size, int flags, int fd)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (memory == MAP_FAILED)
		err(1, "cannot map %zu bytes", size);
	return memory;
}

static void create_vm(void *ram, size_t size)
{
	struct kvm_userspace_memory_region slot = {
		.memory_size = size,
		.userspace_addr = (unsigned long)ram,
	};
	int vm = ioctl(open("/dev/kvm", O_RDWR), KVM_CREATE_VM, 0);

	if (vm < 0 || ioctl(vm, KVM_SET_USER_MEMORY_REGION, &slot))
		err(1, "cannot create a VM");
}

/* Changing a flag of the whole mapping needs its locks, and little else. */
static long longest_wait_us(void *ram, size_t size)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	long longest = 0;

	while (!poll(&input, 1, 2)) {
		long began = now_us(), took;

		if (madvise(ram, size, MADV_DONTDUMP) ||
		    madvise(ram, size, MADV_DODUMP))
			err(1, "cannot change the mapping");
		took = now_us() - began;
		longest = MAX(longest, took);
	}
	return longest;
}

int main(int argc, char **argv)
{
	char newline;
	size_t size;
	void *ram;

	if (argc != 5)
		errx(2, "usage: vmm --name NAME MIB FILE");

	size = strtoul(argv[3], NULL, 10) << 20;
	ram = map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	madvise(ram, size, MADV_NOHUGEPAGE);
	if (mlock(ram, size) || munlock(ram, size))
		err(1, "cannot fill RAM");
	map(getpagesize(), MAP_SHARED, open(argv[4], O_RDWR));
	create_vm(ram, size);

	do {
		printf("%ld\n", longest_wait_us(ram, size));
		fflush(stdout);
	} while (read(STDIN_FILENO, &newline, 1) > 0);
	return 0;
}
