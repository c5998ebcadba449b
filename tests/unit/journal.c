// SPDX-License-Identifier: GPL-2.0-only
/* Undoing the changes of live and dead runs, with plain files for settings. */
#include <errno.h>
#include <ftw.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/harness/host_wide.h"
#include "runner/harness/journal.h"
#include "runner/harness/revert.h"
#include "runner/harness/undo.h"
#include "runner/host/knob.h"
#include "runner/measure/perf.h"

/* Last, because its fail() macro would hide a declaration above. */
#include <cmocka.h>

/* Under /proc/self, where any run may write. */
#define SETTING "/proc/self/cwd/setting"
#define HOST_JOURNAL JOURNAL_DIR "/" JOURNAL_HOST_WIDE

static void put(const char *path, const char *text)
{
	FILE *file = fopen(path, "we");

	assert_non_null(file);
	fputs(text, file);
	assert_int_equal(fclose(file), 0);
}

static void assert_setting(const char *wanted)
{
	char text[64];

	assert_int_equal(knob_read(SETTING, text, sizeof(text)), 0);
	assert_string_equal(text, wanted);
}

static bool exists(const char *path)
{
	return !access(path, F_OK);
}

static int change_twice(void)
{
	int err;

	err = knob_set(SETTING, "2");
	if (err)
		return err;
	return knob_set(SETTING, "3");
}

/* A host-wide run that makes @change, and then stands still. */
static pid_t start_run(int (*change)(void))
{
	pid_t pid = fork();
	int status;

	assert_true(pid >= 0);
	if (!pid) {
		undo_init();
		if (!undo_claim_host() && !change())
			raise(SIGSTOP);
		_exit(1);
	}
	assert_int_equal(waitpid(pid, &status, WUNTRACED), pid);
	assert_true(WIFSTOPPED(status));
	return pid;
}

static void end_run(pid_t pid, int signo)
{
	int status;

	kill(pid, signo);
	kill(pid, SIGCONT);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_true(WIFSIGNALED(status));
	assert_int_equal(WTERMSIG(status), signo);
}

static void a_killed_run_is_undone_to_the_first_value(void **state)
{
	(void)state;
	put(SETTING, "always [madvise] never\n");
	end_run(start_run(change_twice), SIGKILL);
	assert_setting("3");
	assert_int_equal(revert_dead_runs(), 0);
	assert_setting("madvise");
	assert_false(exists(HOST_JOURNAL));
}

static void a_run_undoes_itself_on_a_signal(void **state)
{
	static const int signals[] = { SIGTERM, SIGHUP, SIGUSR1, SIGALRM };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		signal(signals[i], SIG_DFL);
		end_run(start_run(change_twice), signals[i]);
		assert_setting("1");
		assert_false(exists(HOST_JOURNAL));
	}
}

static int stop_in_mid_change(void)
{
	int err = undo_begin(JOURNAL_SETTING, SETTING, "1");

	if (err)
		return err;
	return knob_write(SETTING, "2");
}

static void a_change_is_noted_before_it_is_made(void **state)
{
	(void)state;
	end_run(start_run(stop_in_mid_change), SIGKILL);
	assert_int_equal(revert_dead_runs(), 0);
	assert_setting("1");
}

static void a_live_run_is_left_alone_and_shuts_others_out(void **state)
{
	pid_t pid = start_run(change_twice);
	int undone = revert_dead_runs(), claimed = undo_claim_host();

	(void)state;
	end_run(pid, SIGKILL);
	assert_int_equal(undone, 0);
	assert_int_equal(claimed, -EBUSY);
	assert_setting("3");
}

static void what_the_operator_has_set_since_stays(void **state)
{
	(void)state;
	end_run(start_run(change_twice), SIGKILL);
	put(SETTING, "7");
	assert_int_equal(revert_dead_runs(), 0);
	assert_setting("7");
	assert_false(exists(HOST_JOURNAL));
}

static void overwrite_journal(off_t offset, const char *text)
{
	int fd = open(HOST_JOURNAL, O_WRONLY | O_CLOEXEC);

	assert_int_equal(pwrite(fd, text, strlen(text), offset), strlen(text));
	close(fd);
}

static void a_journal_from_an_earlier_boot_is_dropped(void **state)
{
	(void)state;
	end_run(start_run(change_twice), SIGKILL);
	overwrite_journal(0, JOURNAL_BOOT " earlier");
	assert_int_equal(revert_dead_runs(), 0);
	assert_setting("3");
	assert_false(exists(HOST_JOURNAL));
}

static void a_damaged_journal_is_kept_and_not_obeyed(void **state)
{
	(void)state;
	end_run(start_run(change_twice), SIGKILL);
	assert_int_equal(truncate(HOST_JOURNAL, 300), 0);
	assert_int_equal(revert_dead_runs(), -EBADMSG);
	assert_setting("3");
	assert_int_equal(undo_claim_host(), -EBUSY);
}

static void what_cannot_be_put_back_is_tried_again(void **state)
{
	(void)state;
	end_run(start_run(change_twice), SIGKILL);
	assert_int_equal(rename("setting", "aside"), 0);
	assert_int_equal(mkdir("setting", 0700), 0);
	assert_int_equal(revert_dead_runs(), -EISDIR);
	/* Or it would take the leftover for the host's own value. */
	assert_int_equal(undo_claim_host(), -EBUSY);

	assert_int_equal(rmdir("setting"), 0);
	assert_int_equal(rename("aside", "setting"), 0);
	assert_int_equal(revert_dead_runs(), 0);
	assert_setting("1");
}

static mode_t mode_of(const char *path)
{
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	return status.st_mode & 0777;
}

static void others_may_read_journals_but_not_lock_or_write(void **state)
{
	static const mode_t masks[] = { 0, 077 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(masks); i++) {
		mode_t old = umask(masks[i]);

		end_run(start_run(change_twice), SIGKILL);
		umask(old);
		assert_int_equal(mode_of(JOURNAL_DIR), 0755);
		assert_int_equal(mode_of(HOST_JOURNAL), 0644);
		assert_int_equal(mode_of(JOURNAL_DIR "/lock"), 0600);
		assert_int_equal(rename(JOURNAL_DIR, i ? "b" : "a"), 0);
	}
}

static void a_journal_that_others_can_write_is_not_obeyed(void **state)
{
	(void)state;
	end_run(start_run(change_twice), SIGKILL);
	assert_int_equal(chmod(HOST_JOURNAL, 0666), 0);
	assert_int_equal(revert_dead_runs(), -EPERM);
	assert_int_equal(chmod(HOST_JOURNAL, 0644), 0);
	assert_int_equal(chmod(JOURNAL_DIR, 0777), 0);
	assert_int_equal(revert_dead_runs(), -EPERM);
	assert_setting("3");
}

static void nothing_changes_without_a_journal(void **state)
{
	(void)state;
	put(JOURNAL_DIR, "in the way");
	assert_int_equal(knob_set(SETTING, "2"), -ENOTDIR);
	assert_setting("1");
}

static void a_folder_that_was_there_is_not_removed(void **state)
{
	(void)state;
	assert_int_equal(mkdir("theirs", 0700), 0);
	assert_int_equal(undo_mkdir(JOURNAL_FILE, "theirs", 0700), -EEXIST);
	assert_int_equal(undo_mkdir(JOURNAL_FILE, "ours", 0700), 0);
	assert_true(exists("ours"));
	assert_int_equal(undo_all(), 0);
	assert_true(exists("theirs"));
	assert_false(exists("ours"));
}

static void a_run_changes_only_what_it_has_claimed(void **state)
{
	(void)state;
	/* By this name the file is not the run's own. */
	assert_int_equal(knob_set("setting", "2"), -EPERM);
	assert_int_equal(knob_write("setting", "2"), -EPERM);
	assert_setting("1");

	assert_int_equal(host_wide_check_path("/sys/kernel/mm/ksm/run"),
			 -EPERM);
	host_wide_allow(HOST_KSM);
	assert_int_equal(host_wide_check_path("/sys/kernel/mm/ksm/run"), 0);
	assert_int_equal(host_wide_check_path("/proc/sys/vm/nr_hugepages"),
			 -EPERM);
	assert_int_equal(host_wide_check_path("/dev/loop-control"), -EPERM);
	assert_int_equal(perf_open_kprobe("no_such_function", 0, -1), -EPERM);
}

static char folder[32];

static int enter_folder(void **state)
{
	(void)state;
	strcpy(folder, "/tmp/journal-XXXXXX");
	if (!mkdtemp(folder) || chdir(folder))
		return -1;
	put(SETTING, "1");
	return 0;
}

static int remove_one(const char *path, const struct stat *status, int type,
		      struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

static int remove_folder(void **state)
{
	(void)state;
	return nftw(folder, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

#define TEST(name) \
	cmocka_unit_test_setup_teardown(name, enter_folder, remove_folder)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_killed_run_is_undone_to_the_first_value),
		TEST(a_run_undoes_itself_on_a_signal),
		TEST(a_change_is_noted_before_it_is_made),
		TEST(a_live_run_is_left_alone_and_shuts_others_out),
		TEST(what_the_operator_has_set_since_stays),
		TEST(a_journal_from_an_earlier_boot_is_dropped),
		TEST(a_damaged_journal_is_kept_and_not_obeyed),
		TEST(what_cannot_be_put_back_is_tried_again),
		TEST(others_may_read_journals_but_not_lock_or_write),
		TEST(a_journal_that_others_can_write_is_not_obeyed),
		TEST(nothing_changes_without_a_journal),
		TEST(a_folder_that_was_there_is_not_removed),
		TEST(a_run_changes_only_what_it_has_claimed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
