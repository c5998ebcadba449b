// SPDX-License-Identifier: GPL-2.0-only
/* Idle page tracking is exact, so DAMON serves only where that cannot. */
#include "cli/wss/method.h"

#include <stdlib.h>
#include <string.h>

#include "cli/host/files.h"
#include "cli/util/text.h"
#include "cli/wss/damon.h"
#include "cli/wss/idle.h"
#include "cli/wss/kdamond.h"
#include "cli/wss/sampling.h"

const char *method_name(enum method method)
{
	static const char *const names[] = {
		[METHOD_IDLE] = "idle",
		[METHOD_DAMON] = "damon",
	};

	return names[method];
}

enum method method_choose(char **why, char **remedy)
{
	AUTO_FREE char *obstacle = NULL;

	if (host_has(IDLE_BITMAP))
		return METHOD_IDLE;
	if (!host_has("/sys/kernel/mm")) {
		*why = xstrdup("there is no /sys/kernel/mm");
		*remedy = xstrdup("mount -t sysfs sysfs /sys");
		return METHOD_NONE;
	}
	obstacle = damon_obstacle(remedy);
	if (!obstacle)
		return METHOD_DAMON;
	*why = xasprintf(
		"the kernel has no idle page tracking (CONFIG_IDLE_PAGE_TRACKING), and %s",
		obstacle);
	return METHOD_NONE;
}

static char *check_window(const struct wss_request *request)
{
	if (request->window_ns <= NSEC_PER_SEC * 60 * KDAMOND_MAX_MINUTES)
		return NULL;
	return xasprintf("DAMON cannot watch for more than %d minutes",
			 KDAMOND_MAX_MINUTES);
}

/* Returns whether DAMON can take over a VM that idle page tracking gave up on. */
static bool hand_over(const struct wss_request *request,
		      struct measurement *measurement, char **remedy)
{
	AUTO_FREE char *obstacle = NULL, *advice = NULL;

	if (!idle_met_hugetlb(measurement) || !host_has(DAMON_DIR))
		return false;
	obstacle = damon_obstacle(&advice);
	if (!obstacle)
		obstacle = check_window(request);
	if (obstacle) {
		append(&measurement->why, ", and ", "%s", obstacle);
		if (advice && !*remedy)
			*remedy = xstrdup(advice);
		return false;
	}
	free(measurement->why);
	measurement->why = NULL;
	return true;
}

void method_measure(const struct wss_request *request,
		    struct measurement *measurements, size_t nr, char **remedy)
{
	AUTO_FREE struct measurement **sampled =
		xcalloc(nr, sizeof(struct measurement *));
	AUTO_FREE char *why = NULL;
	enum method method = method_choose(&why, remedy);
	size_t nr_sampled = 0;

	if (method == METHOD_IDLE)
		idle_measure(request, measurements, nr);
	if (method == METHOD_DAMON)
		why = check_window(request);

	for (size_t i = 0; i < nr; i++) {
		struct measurement *measurement = &measurements[i];

		if (why && !measurement->why)
			measurement->why = xstrdup(why);
		if (method == METHOD_IDLE ?
			    hand_over(request, measurement, remedy) :
			    !measurement->why)
			sampled[nr_sampled++] = measurement;
	}
	sampling_measure(request, sampled, nr_sampled);
}

static bool kernel_has_function(const char *name)
{
	FILE *symbols = host_fopen("/proc/kallsyms");
	AUTO_FREE char *line = NULL;
	bool found = false;
	size_t size = 0;

	if (!symbols)
		return false;
	while (!found && getline(&line, &size, symbols) > 0) {
		line[strcspn(line, "\t\n")] = '\0';
		found = text_equal(text_after(strrchr(line, ' '), " "), name);
	}
	fclose(symbols);
	return found;
}

/*
 * A NUMA scan drops KVM's mappings, which hold the guest's accessed bits. Until
 * Linux 6.12, x86 passed each bit on to its page with the function named here.
 */
bool method_misses_accesses(void)
{
	AUTO_FREE char *mode = host_read("/proc/sys/kernel/numa_balancing");
	AUTO_FREE char *arch = host_arch();

	if (!mode || text_equal(mode, "0"))
		return false;
	return !text_equal(arch, "x86_64") ||
	       !kernel_has_function("kvm_set_pfn_accessed");
}
