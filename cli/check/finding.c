// SPDX-License-Identifier: GPL-2.0-only
/* Gathering evidence, in such a way that what cannot be read is never fine. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/check/finding.h"
#include "cli/host/files.h"
#include "cli/util/text.h"
#include "lib/setting.h"

#define MEMINFO "/proc/meminfo"

void finding_destroy(struct finding *finding)
{
	free(finding->evidence);
	free(finding->workaround);
	free(finding->cost);
	free(finding->undo);
}

const char *state_name(enum state state)
{
	static const char *const names[] = {
		[STATE_EXPOSED] = "exposed",
		[STATE_FIXED] = "fixed",
		[STATE_NOT_APPLICABLE] = "not applicable",
		[STATE_UNKNOWN] = "unknown",
	};

	return names[state];
}

bool state_is(json_t *stall, enum state state)
{
	return text_equal(json_get_text(stall, "state"), state_name(state));
}

size_t state_count(json_t *verdicts, enum state state)
{
	size_t nr = 0;

	for (size_t i = 0; i < json_array_size(verdicts); i++)
		nr += state_is(json_array_get(verdicts, i), state);
	return nr;
}

bool workaround_is_command(const char *text)
{
	return strstr(text, " > /");
}

/* Frees @why. */
static void doubt(struct finding *finding, char *why)
{
	if (finding->state != STATE_EXPOSED)
		finding->state = STATE_UNKNOWN;
	if (!finding->evidence || !strstr(finding->evidence, why))
		remark(finding, "%s", why);
	free(why);
}

void doubt_unreadable(struct finding *finding, const char *path)
{
	doubt(finding, host_explain(path, errno));
}

char *setting_text(struct finding *finding, const char *path)
{
	char *text = host_read("%s", path);

	if (!text && errno != ENOENT)
		doubt_unreadable(finding, path);
	return text;
}

uint64_t setting_number(struct finding *finding, const char *path)
{
	AUTO_FREE char *text = setting_text(finding, path);
	uint64_t value;

	if (text_number(text, 0, &value))
		return value;
	if (text)
		doubt(finding, xasprintf("%s reads '%.20s'", path, text));
	return 0;
}

char *setting_mode(struct finding *finding, const char *path)
{
	AUTO_FREE char *modes = setting_text(finding, path);

	if (!modes)
		return NULL;
	if (setting_keep_selected(modes))
		return xstrdup(modes);
	doubt(finding, xasprintf("%s marks no mode", path));
	return NULL;
}

uint64_t field_kib(const char *text, const char *key)
{
	AUTO_FREE char *start = xasprintf("\n%s:", key);
	const char *value = text_after(strstr(text, start), start);
	uint64_t kib;

	if (value && text_number(value + strspn(value, " \t"), 10, &kib))
		return kib;
	return 0;
}

uint64_t meminfo_kib(struct finding *finding, const char *key)
{
	AUTO_FREE char *text = host_read(MEMINFO);

	if (text)
		return field_kib(text, key);
	doubt_unreadable(finding, MEMINFO);
	return 0;
}

bool arch_is(const char *name)
{
	AUTO_FREE char *arch = host_arch();

	return !strcmp(arch, name);
}

bool boots_with(const char *argument)
{
	AUTO_FREE char *arguments = host_read("/proc/cmdline");

	return arguments && strstr(arguments, argument);
}
