// SPDX-License-Identifier: GPL-2.0-only
/* The watchdog's chore stays out of the way of a guest's faults. */
#include <dirent.h>
#include <fcntl.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include <cmocka.h>

#include "runner/harness/undo.h"
#include "runner/harness/watchdog.h"

#define MAPS_SIZE 16384

static sem_t chore_done;

/* The watchdog's way out, which a run this short must not take. */
void undo_for_good(void)
{
	_exit(1);
}

/* It allocates as the look for other VMs does. */
static void open_two_folders(void)
{
	DIR *outer = opendir("/proc"), *inner = opendir("/proc/self/fd");

	if (!outer || !inner)
		_exit(1);
	closedir(inner);
	closedir(outer);
	sem_post(&chore_done);
}

/* Without stdio, whose buffer could itself change the mappings. */
static void read_maps(char *maps)
{
	int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
	size_t length = 0;
	ssize_t got;

	assert_true(fd >= 0);
	while ((got = read(fd, maps + length, MAPS_SIZE - 1 - length)) > 0)
		length += got;
	close(fd);
	assert_in_range(length, 1, MAPS_SIZE - 2);
}

static void a_chore_changes_no_mapping(void **state)
{
	static char before[MAPS_SIZE], after[MAPS_SIZE];

	(void)state;
	sem_init(&chore_done, 0, 0);
	assert_int_equal(watchdog_start(0), 0);
	read_maps(before);

	watchdog_each_second(open_two_folders);
	sem_wait(&chore_done);
	sem_wait(&chore_done);
	read_maps(after);
	assert_string_equal(before, after);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_chore_changes_no_mapping),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
