// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/lru_gen.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/host/cgroup.h"
#include "runner/host/knob.h"

#define DEBUGFS_FILE "/sys/kernel/debug/lru_gen"
#define MAX_NODES 32

/* A swappiness of 0 would leave anonymous memory out. */
#define SWAPPINESS "200"

struct generations {
	uint64_t memcg;
	unsigned int nr_nodes;
	struct node {
		uint64_t id;
		uint64_t max_seq;
		uint64_t nr_youngest, nr_promoted; /* anonymous pages */
	} nodes[MAX_NODES];
};

bool lru_gen_has(uint64_t bits)
{
	uint64_t enabled;

	return !knob_read_u64(LRU_GEN_ENABLED, &enabled) &&
	       (enabled & bits) == bits;
}

bool lru_gen_exists(void)
{
	return lru_gen_has(0);
}

static int set_bit(uint64_t bit, bool on)
{
	uint64_t enabled;
	int err = knob_read_u64(LRU_GEN_ENABLED, &enabled);

	if (err)
		return fail_errno(-err, "cannot read " LRU_GEN_ENABLED);
	if (!!(enabled & bit) == on)
		return 0;
	return knob_set(LRU_GEN_ENABLED, "%" PRIu64, enabled ^ bit);
}

int lru_gen_enable(bool on)
{
	return set_bit(LRU_GEN_CORE, on);
}

int lru_gen_stop_walking(void)
{
	return set_bit(LRU_GEN_WALK, false);
}

/* "node ID", then "SEQ AGE ANON FILE" for each generation, oldest first. */
static void parse_line(struct generations *gens, char *line)
{
	struct node *node;

	if (!strncmp(line, " node ", 6)) {
		if (gens->nr_nodes++ < MAX_NODES)
			gens->nodes[gens->nr_nodes - 1].id =
				strtoull(line + 6, NULL, 10);
		return;
	}
	if (!gens->nr_nodes || gens->nr_nodes > MAX_NODES)
		return;
	node = &gens->nodes[gens->nr_nodes - 1];
	node->max_seq = strtoull(line, &line, 10);
	(void)strtoull(line, &line, 10);
	node->nr_promoted = node->nr_youngest;
	node->nr_youngest = strtoull(line, NULL, 10);
}

static int read_generations(struct generations *gens)
{
	FILE *file = fopen(DEBUGFS_FILE, "re");
	char *line = NULL, *path;
	bool ours = false;
	size_t size = 0;

	memset(gens, 0, sizeof(*gens));
	if (!file)
		return fail_errno(errno, "cannot open " DEBUGFS_FILE);
	while (getline(&line, &size, file) > 0) {
		line[strcspn(line, "\n")] = '\0';
		if (strncmp(line, "memcg ", 6) != 0) {
			if (ours)
				parse_line(gens, line);
			continue;
		}
		if (ours)
			break;
		gens->memcg = strtoull(line + 6, &path, 10);
		ours = *path && !strcmp(path + 1, cgroup_name());
	}
	free(line);
	fclose(file);

	if (!gens->nr_nodes)
		return fail(ENOENT, DEBUGFS_FILE " does not list the cgroup %s",
			    cgroup_name());
	if (gens->nr_nodes > MAX_NODES)
		return fail(E2BIG, "more than %d memory nodes", MAX_NODES);
	return 0;
}

int lru_gen_open(struct lru_gen *lru)
{
	struct generations gens;
	int err = read_generations(&gens);

	if (err)
		return err;
	lru->fd = open(DEBUGFS_FILE, O_WRONLY | O_CLOEXEC);
	if (lru->fd < 0)
		return fail_errno(errno, "cannot open " DEBUGFS_FILE);
	lru->is_open = true;
	return 0;
}

void lru_gen_close(struct lru_gen *lru)
{
	if (lru->is_open)
		close(lru->fd);
	lru->is_open = false;
}

/* Linux 6.12 ignores a command that does not name the newest generation. */
int lru_gen_prepare(struct lru_gen_command *command)
{
	struct generations gens;
	int len = 0, err = read_generations(&gens);

	if (err)
		return err;
	for (unsigned int i = 0; i < gens.nr_nodes; i++)
		len += snprintf(command->text + len,
				sizeof(command->text) - len,
				"+ %" PRIu64 " %" PRIu64 " %" PRIu64
				" " SWAPPINESS " 1\n",
				gens.memcg, gens.nodes[i].id,
				gens.nodes[i].max_seq);
	return 0;
}

int lru_gen_run(const struct lru_gen *lru,
		const struct lru_gen_command *command)
{
	if (write(lru->fd, command->text, strlen(command->text)) < 0)
		return fail_errno(errno, "cannot age the cgroup %s",
				  cgroup_name());
	return 0;
}

int lru_gen_pass(const struct lru_gen *lru)
{
	struct lru_gen_command command = {};
	int err;

	err = lru_gen_prepare(&command);
	if (err)
		return err;
	return lru_gen_run(lru, &command);
}

int lru_gen_promoted(uint64_t *nr_pages)
{
	struct generations gens;
	int err = read_generations(&gens);

	*nr_pages = 0;
	if (err)
		return err;
	for (unsigned int i = 0; i < gens.nr_nodes; i++)
		*nr_pages += gens.nodes[i].nr_promoted;
	return 0;
}

int lru_gen_evict_old(const struct lru_gen *lru)
{
	struct generations gens;
	int err = read_generations(&gens);

	if (err)
		return err;
	for (unsigned int i = 0; i < gens.nr_nodes; i++) {
		if (dprintf(lru->fd,
			    "- %" PRIu64 " %" PRIu64 " %" PRIu64 " " SWAPPINESS,
			    gens.memcg, gens.nodes[i].id,
			    gens.nodes[i].max_seq - 2) < 0)
			return fail_errno(errno,
					  "cannot evict from the cgroup %s",
					  cgroup_name());
	}
	return 0;
}
