// SPDX-License-Identifier: GPL-2.0-only
#include "runner/harness/undo.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/harness/revert.h"
#include "runner/harness/util.h"

#define LAST_UNDO_SECONDS 120

#define set_field(field, text) snprintf(field, sizeof(field), "%s", text)

/* Held with every signal blocked, so that a handler may take it too. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sigset_t holders_mask;
static struct journal own = { .fd = -1 };
static struct journal_entry *changing;
static pid_t owner;

static const int requests[] = { SIGHUP,	 SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
				SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ };
static const int crashes[] = { SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL };

static void take_lock(void)
{
	sigset_t all, old;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &old);
	pthread_mutex_lock(&lock);
	holders_mask = old;
}

static void drop_lock(void)
{
	sigset_t old = holders_mask;

	pthread_mutex_unlock(&lock);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}

static int create_own(const char *name)
{
	int err, dir_lock = journal_lock_dir();

	if (dir_lock < 0)
		return dir_lock;
	err = journal_create(&own, name);
	close(dir_lock);
	return err;
}

int undo_claim_host(void)
{
	struct journal other;
	int err;

	take_lock();
	err = create_own(JOURNAL_HOST_WIDE);
	drop_lock();
	if (err != -EEXIST)
		return err;

	if (journal_open(&other, JOURNAL_HOST_WIDE, O_RDONLY))
		return fail(EBUSY, "another run has been changing this host");
	err = journal_report_busy(&other, "settings");
	journal_close(&other);
	return err;
}

bool undo_has_host(void)
{
	return own.fd >= 0 && !strcmp(basename(own.path), JOURNAL_HOST_WIDE);
}

/* A run that is not host-wide needs one only once it creates a cgroup. */
static int create_private(void)
{
	char name[64];
	int err;

	/* The number of a process is unique only within its namespace. */
	snprintf(name, sizeof(name), "%d-%llu" JOURNAL_SUFFIX, getpid(),
		 (unsigned long long)now_ns());
	err = create_own(name);
	if (err == -EEXIST)
		return fail(EEXIST, "%s exists", own.path);
	return err;
}

static struct journal_entry *find_entry(const char *path)
{
	for (unsigned int i = 0; i < own.nr_entries; i++) {
		if (!strcmp(own.entries[i].path, path))
			return &own.entries[i];
	}
	return NULL;
}

static bool fits(const char *word, size_t size)
{
	return *word && strlen(word) < size && !strpbrk(word, " \t\n");
}

static int note_change(const char *kind, const char *path, const char *original)
{
	struct journal_entry entry, *slot = find_entry(path);
	int err;

	if (!fits(path, sizeof(entry.path)) ||
	    !fits(original, sizeof(entry.original)))
		return fail(EINVAL, "cannot note that %s is '%s'", path,
			    original);
	if (!slot && own.nr_entries == JOURNAL_MAX_ENTRIES)
		return fail(ENOSPC, "too many changes to the host to undo");

	if (slot && !journal_entry_is_undone(slot)) {
		entry = *slot;
	} else {
		set_field(entry.kind, kind);
		set_field(entry.path, path);
		set_field(entry.original, original);
	}
	set_field(entry.value, JOURNAL_NO_VALUE);

	changing = slot ?: &own.entries[own.nr_entries];
	*changing = entry;
	err = journal_save(&own, changing);
	if (err)
		return err;
	if (!slot)
		own.nr_entries++;
	return 0;
}

int undo_begin(const char *kind, const char *path, const char *original)
{
	int err = 0;

	take_lock();
	if (own.fd < 0)
		err = create_private();
	if (!err)
		err = note_change(kind, path, original);
	if (err)
		drop_lock();
	return err;
}

/* If this cannot be saved, the journal still says to put the original back. */
void undo_commit(const char *value)
{
	if (fits(value, sizeof(changing->value))) {
		set_field(changing->value, value);
		journal_save(&own, changing);
	}
	drop_lock();
}

int undo_mkdir(const char *kind, const char *path, mode_t mode)
{
	int err;

	if (!access(path, F_OK))
		return fail_errno(EEXIST, "cannot create %s", path);
	err = undo_begin(kind, path, JOURNAL_NO_VALUE);
	if (err)
		return err;
	if (mkdir(path, mode)) {
		err = fail_errno(errno, "cannot create %s", path);
		revert_mark_undone(&own, changing);
	}
	drop_lock();
	return err;
}

void undo_one(const char *path)
{
	struct journal_entry *entry;

	take_lock();
	entry = find_entry(path);
	if (entry)
		revert_entry(&own, entry);
	drop_lock();
}

/* With the lock held. */
static int undo_own(void)
{
	int err = 0;

	if (own.fd < 0)
		return 0;
	for (unsigned int i = own.nr_entries; i--;) {
		int ret = revert_entry(&own, &own.entries[i]);

		if (ret < 0)
			err = ret;
	}
	journal_retire(&own);
	journal_close(&own);
	own.nr_entries = 0;
	return err;
}

int undo_all(void)
{
	int err;

	take_lock();
	err = undo_own();
	drop_lock();
	return err;
}

/* Signals */

void undo_for_good(void)
{
	sigset_t blocked;

	if (getpid() != owner)
		return;

	/* A second Ctrl-C must not cut a step short. */
	sigfillset(&blocked);
	sigdelset(&blocked, SIGALRM);
	signal(SIGALRM, SIG_DFL);
	pthread_sigmask(SIG_SETMASK, &blocked, NULL);
	alarm(LAST_UNDO_SECONDS);

	pthread_mutex_lock(&lock);
	undo_own();
}

static void undo_and_die(int signo)
{
	sigset_t own_signal;

	undo_for_good();
	signal(signo, SIG_DFL);
	raise(signo);
	sigemptyset(&own_signal);
	sigaddset(&own_signal, signo);
	pthread_sigmask(SIG_UNBLOCK, &own_signal, NULL);
}

/* Stop the main thread, or it would go on measuring a host that has changed. */
static void handle_request(int signo)
{
	if (gettid() == getpid())
		undo_and_die(signo);
	else
		tgkill(getpid(), getpid(), signo);
}

static void catch_signal(int signo, void (*handler)(int signo))
{
	struct sigaction action = { .sa_handler = handler,
				    .sa_flags = SA_RESTART };
	struct sigaction old;

	/* Respect nohup. */
	if (!sigaction(signo, NULL, &old) && old.sa_handler != SIG_IGN)
		sigaction(signo, &action, NULL);
}

void undo_init(void)
{
	owner = getpid();
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		catch_signal(requests[i], handle_request);
	for (size_t i = 0; i < ARRAY_SIZE(crashes); i++)
		catch_signal(crashes[i], undo_and_die);
}
