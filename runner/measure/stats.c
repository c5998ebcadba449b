// SPDX-License-Identifier: GPL-2.0-only
#include "runner/measure/stats.h"

#include <errno.h>
#include <linux/kvm.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "runner/harness/compat.h"

int stats_open(int kvm_object_fd)
{
	int fd = ioctl(kvm_object_fd, KVM_GET_STATS_FD, 0);

	if (fd < 0)
		return -errno;
	return fd;
}

off_t stats_find(int stats_fd, const char *name)
{
	struct kvm_stats_header header;
	size_t desc_size, size;
	off_t offset = -ENOENT;
	char *descs;

	if (pread(stats_fd, &header, sizeof(header), 0) != sizeof(header))
		return -EIO;
	desc_size = sizeof(struct kvm_stats_desc) + header.name_size;
	size = desc_size * header.num_desc;
	descs = malloc(size);
	if (!descs)
		return -ENOMEM;
	if (pread(stats_fd, descs, size, header.desc_offset) != (ssize_t)size)
		offset = -EIO;

	for (size_t at = 0; offset == -ENOENT && at < size; at += desc_size) {
		const struct kvm_stats_desc *desc = (void *)(descs + at);

		if (!strncmp(desc->name, name, header.name_size))
			offset = (off_t)header.data_offset + desc->offset;
	}
	free(descs);
	return offset;
}
