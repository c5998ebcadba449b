// SPDX-License-Identifier: GPL-2.0-only
/* The ranked list of what matters on this host. */
#include "cli/check/concern.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/check/finding.h"
#include "cli/host/files.h"
#include "cli/util/text.h"

struct concern *concerns_add(struct concerns *concerns, const char *name)
{
	concerns->list =
		xgrow(concerns->list, concerns->nr, sizeof(*concerns->list));
	concerns->list[concerns->nr] = (struct concern){
		.name = name,
		.priority = PRIORITY_MEDIUM,
		.vms = json_array(),
	};
	return &concerns->list[concerns->nr++];
}

void concern_add_vm(struct concern *concern, const struct guest *guest)
{
	json_array_append_new(concern->vms, json_string(guest->vm->name));
}

static int compare_concerns(const void *a, const void *b)
{
	const struct concern *x = a, *y = b;

	if (x->priority != y->priority)
		return (int)x->priority - (int)y->priority;
	return compare_doubles(&y->share, &x->share) ?:
		       strcmp(x->summary, y->summary);
}

static json_t *take_text(char *text)
{
	json_t *json = json_text(text);

	free(text);
	return json;
}

static json_t *take_concern(struct concern *concern)
{
	static const char *const priorities[] = {
		[PRIORITY_HIGH] = "high",
		[PRIORITY_MEDIUM] = "medium",
		[PRIORITY_LOW] = "low",
	};

	return json_pack("{ss ss so so so so so so so}", "name", concern->name,
			 "priority", priorities[concern->priority], "vms",
			 concern->vms, "summary", take_text(concern->summary),
			 "evidence", take_text(concern->evidence), "command",
			 take_text(concern->command), "cost",
			 take_text(concern->cost), "undo",
			 take_text(concern->undo), "advice",
			 take_text(concern->advice));
}

json_t *concerns_rank(struct concerns *concerns)
{
	json_t *ranked = json_array();

	if (concerns->nr)
		qsort(concerns->list, concerns->nr, sizeof(*concerns->list),
		      compare_concerns);
	for (size_t i = 0; i < concerns->nr; i++)
		json_array_append_new(ranked, take_concern(&concerns->list[i]));
	free(concerns->list);
	*concerns = (struct concerns){};
	return ranked;
}

double host_memory(const char *key)
{
	AUTO_FREE char *text = host_read("/proc/meminfo"), *lines = NULL;

	if (!text)
		return NAN;
	lines = xasprintf("\n%s", text);
	return field_kib(lines, key) * 1024.0;
}
