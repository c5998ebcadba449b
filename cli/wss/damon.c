// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sharing DAMON with the rest of the host. Its sysfs directory has no owners, and
 * a write to nr_kdamonds wipes every kdamond's settings. So we use it only while it
 * is empty, and sign our kdamond so that we never remove another.
 */
#include "cli/wss/damon.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/host/files.h"
#include "cli/util/text.h"
#include "lib/setting.h"

/* Fixed address ranges are never updated, so this interval is free to sign with. */
#define SIGNATURE_FILE "contexts/0/monitoring_attrs/intervals/update_us"
#define SIGNATURE "1970172788"

#define MODULE_SWITCH "/sys/module/%s/parameters/enabled"

#define BUSY_TRIES 100
#define BUSY_PAUSE_NS (NSEC_PER_SEC / 50)

/* Each of the kernel's own users shuts out all others while it runs. */
static const struct module {
	const char *name, *purpose;
} modules[] = {
	{ "damon_stat", "its statistics of idle memory" },
	{ "damon_reclaim", "its reclaim of cold memory" },
	{ "damon_lru_sort", "its sorting of the LRU lists" },
};

static bool is_ours(void)
{
	AUTO_FREE char *signature = host_read(DAMON_KDAMOND "/" SIGNATURE_FILE);
	AUTO_FREE char *count = host_read(DAMON_COUNT);

	return text_equal(count, "1") && text_equal(signature, SIGNATURE);
}

static bool is_locked(void)
{
	struct flock lock = { .l_type = F_RDLCK };
	int fd = host_open(O_RDONLY, DAMON_COUNT);
	bool locked;

	if (fd < 0)
		return false;
	locked = fcntl(fd, F_OFD_GETLK, &lock) || lock.l_type != F_UNLCK;
	close(fd);
	return locked;
}

bool damon_is_abandoned(void)
{
	return is_ours() && !is_locked();
}

static char *module_obstacle(const struct module *module, char **remedy)
{
	AUTO_FREE char *enabled = host_read(MODULE_SWITCH, module->name);

	if (!text_equal(enabled, "Y"))
		return NULL;
	*remedy = xasprintf(
		"if you can do without %s meanwhile, run 'echo N > " MODULE_SWITCH
		"', and write Y there afterwards",
		module->purpose, module->name);
	return xasprintf("the kernel's own %s is using DAMON", module->name);
}

char *damon_obstacle(char **remedy)
{
	AUTO_FREE char *count = host_read(DAMON_COUNT);

	if (!count && errno != ENOENT)
		return host_explain(DAMON_COUNT, errno);
	if (!count) {
		*remedy = xstrdup(
			"boot a kernel that has either, such as Debian's 6.12 or one from 'unstall lab kernel-deb'");
		return xstrdup("it has no DAMON either (CONFIG_DAMON_SYSFS)");
	}

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++) {
		char *why = module_obstacle(&modules[i], remedy);

		if (why)
			return why;
	}
	if (is_locked()) {
		*remedy = xstrdup(
			"wait for it to end; 'unstall wss --all' measures every VM at once");
		return xstrdup("another 'unstall wss' is using DAMON");
	}
	if (text_equal(count, "0") || is_ours())
		return NULL;
	*remedy = xstrdup(
		"once that program is stopped and its settings can go, run 'echo 0 > " DAMON_COUNT
		"'");
	return xstrdup("another program, such as damo, has set DAMON up");
}

int damon_lock(void)
{
	struct flock lock = { .l_type = F_WRLCK };
	int fd = host_open(O_WRONLY, DAMON_COUNT);

	if (fd < 0)
		return -errno;
	if (!fcntl(fd, F_OFD_SETLK, &lock))
		return fd;
	close(fd);
	return -EBUSY;
}

/* DAMON never waits for its lock, which a kdamond or any reader may hold briefly. */
int damon_write(int dir, const char *name, const char *text)
{
	int err = setting_write(dir, name, text);

	for (int i = 0; err == -EBUSY && i < BUSY_TRIES; i++) {
		sleep_until(now_ns() + BUSY_PAUSE_NS);
		err = setting_write(dir, name, text);
	}
	return err;
}

int damon_release(void)
{
	AUTO_FREE char *state = host_path(DAMON_KDAMOND "/state");
	AUTO_FREE char *count = host_path(DAMON_COUNT);

	if (!is_ours())
		return 0;
	/* This fails if it is not running. If it stays running, the next one does. */
	damon_write(AT_FDCWD, state, "off");
	return damon_write(AT_FDCWD, count, "0");
}

static int sign(int kdamond)
{
	int err = damon_write(kdamond, "contexts/nr_contexts", "1");

	if (err)
		return err;
	return damon_write(kdamond, SIGNATURE_FILE, SIGNATURE);
}

/*
 * If someone wipes our kdamond before it runs, the descriptor goes stale, and so
 * no later write of ours can reach the kdamond that takes its place.
 */
int damon_claim(void)
{
	AUTO_FREE char *path = host_path(DAMON_COUNT), *count = NULL;
	int kdamond, err = damon_release();

	if (err)
		return err;
	count = host_read(DAMON_COUNT);
	if (!text_equal(count, "0"))
		return -EBUSY;
	/* A second try could come after someone else's write. */
	err = setting_write(AT_FDCWD, path, "1");
	if (err)
		return err;

	kdamond = host_open(O_RDONLY | O_DIRECTORY, DAMON_KDAMOND);
	if (kdamond < 0)
		return -errno;
	err = sign(kdamond);
	if (!err)
		return kdamond;
	/* Unless it was wiped, it is ours, though it is not signed. */
	if (!faccessat(kdamond, "state", F_OK, 0))
		setting_write(AT_FDCWD, path, "0");
	close(kdamond);
	return err;
}
