# SPDX-License-Identifier: GPL-2.0-only
# The workloads of docs/workloads.md. Their driver is the runner's main() and
# library with other scenarios.

.PHONY: workloads workloads-here workload-programs

WORKLOAD_FLAGS = $(addprefix --runs=,$(RUNS)) $(addprefix --size=,$(SIZE)) \
	$(addprefix --vcpus=,$(VCPUS))

workloads:
	@BUILD=$(BUILD) workloads/run --arch=$(ARCH) $(WORKLOAD_FLAGS) $(WORKLOADS)

workloads-here:
	@BUILD=$(BUILD) workloads/run --here='$(JSON)' $(WORKLOAD_FLAGS) \
		$(if $(filter 1,$(FORCE)),--force) $(WORKLOADS)

WORKLOAD_DIR := $(RUNNER_DIR)/workload-programs
DRIVER_OBJS := $(patsubst %,$(WORKLOAD_DIR)/%.o,$(wildcard workloads/driver/*.c))
AGENT_OBJS := $(patsubst %,$(WORKLOAD_DIR)/%.o,$(wildcard workloads/agent/*.c))

workload-programs: $(WORKLOAD_DIR)/driver $(WORKLOAD_DIR)/agent

$(WORKLOAD_DIR)/runner.a: $(filter-out $(RUNNER_DIR)/runner/harness/main.c.o \
		$(patsubst %,$(RUNNER_DIR)/runner/%/%,bench selftests tools), \
		$(RUNNER_OBJS))
	@mkdir -p $(@D)
	rm -f $@
	$(RUNNER_AR) rcs $@ $^

$(WORKLOAD_DIR)/driver: $(RUNNER_DIR)/runner/harness/main.c.o $(DRIVER_OBJS)
$(WORKLOAD_DIR)/agent: $(AGENT_OBJS)
$(WORKLOAD_DIR)/driver $(WORKLOAD_DIR)/agent: $(WORKLOAD_DIR)/runner.a
	$(RUNNER_CC) $(RUNNER_LDFLAGS) -o $@ $(filter %.o,$^) \
		$(filter %.a,$^) -lm

$(DRIVER_OBJS) $(AGENT_OBJS): $(WORKLOAD_DIR)/%.o: %
	@mkdir -p $(@D)
	$(RUNNER_CC) $(RUNNER_CFLAGS) -c -o $@ $<

$(BUILD)/unit/memcaslap: workloads/driver/memcaslap.c $(WORKLOAD_DIR)/runner.a
$(BUILD)/unit/memcaslap: UNIT_LIBS = -pthread

-include $(DRIVER_OBJS:.o=.d) $(AGENT_OBJS:.o=.d)
