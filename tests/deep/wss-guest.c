// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: wss-guest --name NAME small|sparse|memfd|hugetlb MIB
 *                  contiguous|scattered|strided HOT_MIB
 *
 * An x86 VM with a known working set: it reads the same HOT_MIB of its pages twice
 * a second. The rest is resident too, unless it is sparse. It prints a line when
 * it is ready.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE_SIZE 4096
/* The code is at 0, and the addresses to read are in a list on the next page. */
#define CONTROL_SIZE (1 << 20)
#define RAM_GPA (16 << 20)

/* clang-format off */
static const uint8_t code[] = {
	0xbe, 0x00, 0x10, 0x00, 0x00,	/* 0: mov $0x1000, %esi */
	0xad,				/* 1: lodsl */
	0x85, 0xc0,			/*    test %eax, %eax */
	0x74, 0x04,			/*    jz 2f */
	0x8b, 0x00,			/*    mov (%eax), %eax */
	0xeb, 0xf7,			/*    jmp 1b */
	0xf4,				/* 2: hlt */
	0xeb, 0xef,			/*    jmp 0b */
};
/* clang-format on */

static void *map(size_t size, int flags, int fd)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (memory == MAP_FAILED)
		err(1, "cannot map %zu bytes", size);
	return memory;
}

static char *map_ram(const char *backing, size_t size)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, fd = -1;
	char *ram;

	if (!strcmp(backing, "hugetlb"))
		flags |= MAP_HUGETLB;
	if (!strcmp(backing, "memfd")) {
		flags = MAP_SHARED;
		fd = memfd_create("ram", 0);
		if (ftruncate(fd, size))
			err(1, "cannot make a memfd");
	}
	ram = map(size, flags, fd);
	madvise(ram, size, MADV_NOHUGEPAGE);
	if (strcmp(backing, "sparse") &&
	    madvise(ram, size, MADV_POPULATE_WRITE))
		err(1, "cannot fill RAM");
	return ram;
}

static void choose_pages(const char *pattern, char *ram, size_t nr_pages,
			 size_t nr_hot, uint32_t *list)
{
	size_t stride = nr_pages / nr_hot, left = nr_hot;

	for (size_t page = 0; left; page++) {
		if (!strcmp(pattern, "strided") && page % stride)
			continue;
		if (!strcmp(pattern, "scattered") &&
		    random() % (nr_pages - page) >= left)
			continue;
		ram[page * PAGE_SIZE] = 1;
		*list++ = RAM_GPA + page * PAGE_SIZE;
		left--;
	}
}

static void add_slot(int vm, int slot, uint64_t gpa, void *memory, size_t size)
{
	struct kvm_userspace_memory_region region = {
		.slot = slot,
		.guest_phys_addr = gpa,
		.memory_size = size,
		.userspace_addr = (unsigned long)memory,
	};

	if (ioctl(vm, KVM_SET_USER_MEMORY_REGION, &region))
		err(1, "cannot add a memory slot");
}

/* In protected mode, with flat segments and no paging. */
static int create_vcpu(int vm)
{
	struct kvm_segment flat = {
		.limit = ~0U, .type = 3, .present = 1, .db = 1, .s = 1, .g = 1
	};
	struct kvm_regs regs = { .rflags = 2 };
	int vcpu = ioctl(vm, KVM_CREATE_VCPU, 0);
	struct kvm_sregs sregs;

	if (ioctl(vcpu, KVM_GET_SREGS, &sregs))
		err(1, "cannot create a vCPU");
	sregs.ds = flat;
	sregs.ss = flat;
	sregs.cs = flat;
	sregs.cs.type = 11;
	sregs.cr0 |= 1;
	if (ioctl(vcpu, KVM_SET_SREGS, &sregs) ||
	    ioctl(vcpu, KVM_SET_REGS, &regs))
		err(1, "cannot set the vCPU up");
	return vcpu;
}

static void sweep(int vcpu, const struct kvm_run *run)
{
	if (TEMP_FAILURE_RETRY(ioctl(vcpu, KVM_RUN, 0)))
		err(1, "cannot run the guest");
	if (run->exit_reason != KVM_EXIT_HLT)
		errx(1, "the guest left for reason %u", run->exit_reason);
}

int main(int argc, char **argv)
{
	static char control[CONTROL_SIZE] __attribute__((aligned(PAGE_SIZE)));
	struct kvm_run *run;
	size_t size, nr_hot;
	int vm, vcpu;
	char *ram;

	if (argc != 7)
		errx(2,
		     "usage: wss-guest --name NAME BACKING MIB PATTERN HOT_MIB");
	size = strtoul(argv[4], NULL, 10) << 20;
	nr_hot = (strtoul(argv[6], NULL, 10) << 20) / PAGE_SIZE;

	ram = map_ram(argv[3], size);
	memcpy(control, code, sizeof(code));
	choose_pages(argv[5], ram, size / PAGE_SIZE, nr_hot,
		     (uint32_t *)(control + PAGE_SIZE));

	vm = ioctl(open("/dev/kvm", O_RDWR), KVM_CREATE_VM, 0);
	if (vm < 0)
		err(1, "cannot create a VM");
	add_slot(vm, 0, 0, control, CONTROL_SIZE);
	add_slot(vm, 1, RAM_GPA, ram, size);
	vcpu = create_vcpu(vm);
	run = map(PAGE_SIZE, MAP_SHARED, vcpu);

	sweep(vcpu, run);
	puts("ready");
	fflush(stdout);
	for (;;) {
		usleep(500000);
		sweep(vcpu, run);
	}
}
