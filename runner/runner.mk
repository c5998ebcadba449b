# SPDX-License-Identifier: GPL-2.0-only
# `make runner [ARCH=...] [BUILD=...]` builds $(BUILD)/$(ARCH)/unstall-runner.
# An architecture is a folder in runner/arch, with a half for the VMM and one for
# the guest.

RUNNER_ARCHS := $(notdir $(wildcard runner/arch/*))
ifeq ($(filter $(ARCH),$(RUNNER_ARCHS)),)
$(error unknown ARCH '$(ARCH)'; choose from: $(RUNNER_ARCHS))
endif
include runner/arch/$(ARCH)/arch.mk

RUNNER_DIR := $(BUILD)/$(ARCH)
RUNNER := $(RUNNER_DIR)/unstall-runner

# The user's compiler and flags are for this machine, so a cross build has its own.
ifeq ($(ARCH),$(HOST_ARCH))
RUNNER_CC ?= $(CC)
RUNNER_AR ?= $(AR)
RUNNER_OBJCOPY ?= $(OBJCOPY)
RUNNER_USER_CFLAGS := $(CPPFLAGS) $(CFLAGS)
RUNNER_USER_LDFLAGS := $(filter-out -pie,$(CFLAGS) $(LDFLAGS))
else
RUNNER_CC ?= $(RUNNER_TRIPLET)-gcc
RUNNER_AR ?= $(RUNNER_TRIPLET)-ar
RUNNER_OBJCOPY ?= $(RUNNER_TRIPLET)-objcopy
RUNNER_USER_CFLAGS := -O2 -g
endif

RUNNER_BASE_CFLAGS := -std=gnu11 $(WARNINGS) -I. -MMD -MP
RUNNER_CFLAGS := $(RUNNER_BASE_CFLAGS) -D_GNU_SOURCE -pthread \
	$(RUNNER_USER_CFLAGS)
# Static, because the lab's hosts have no C library.
RUNNER_LDFLAGS := $(RUNNER_USER_LDFLAGS) -static -pthread

# The guest runs with no operating system, and its instructions are what is
# measured. So it takes none of the user's flags, and turns off the hardening
# that distributions build into their compilers.
GUEST_CFLAGS := $(RUNNER_BASE_CFLAGS) -O2 -g -Irunner/arch/$(ARCH)/guest \
	-ffreestanding -fno-pie -fno-stack-protector -fno-stack-clash-protection \
	-U_FORTIFY_SOURCE -fno-asynchronous-unwind-tables $(GUEST_ARCH_CFLAGS)

# A folder of selftests that is named for an architecture is for that one alone.
OTHER_ARCHS := $(filter-out $(ARCH),$(RUNNER_ARCHS))
SELFTEST_SRCS := $(filter-out $(OTHER_ARCHS:%=runner/selftests/%/%), \
	$(wildcard runner/selftests/*.c runner/selftests/*/*.c))
RUNNER_SRCS := $(sort $(SELFTEST_SRCS) $(wildcard lib/*.c runner/arch/$(ARCH)/vmm/*.c \
	$(patsubst %,runner/%/*.[cS],harness host measure vmm bench tools tools/*)))
GUEST_SRCS := $(sort $(wildcard runner/guest/*.c runner/arch/$(ARCH)/guest/*.[cS]))
RUNNER_OBJS := $(RUNNER_SRCS:%=$(RUNNER_DIR)/%.o)
GUEST_OBJS := $(GUEST_SRCS:%=$(RUNNER_DIR)/%.o)

.PHONY: runner
runner: $(RUNNER)

$(RUNNER): $(RUNNER_OBJS)
	$(RUNNER_CC) $(RUNNER_LDFLAGS) -o $@ $^ -lm -lrt

$(RUNNER_OBJS): $(RUNNER_DIR)/%.o: %
	@mkdir -p $(@D)
	$(RUNNER_CC) $(RUNNER_CFLAGS) -c -o $@ $<

$(GUEST_OBJS): $(RUNNER_DIR)/%.o: %
	@mkdir -p $(@D)
	$(RUNNER_CC) $(GUEST_CFLAGS) -c -o $@ $<

$(RUNNER_DIR)/guest.lds: runner/guest/image.lds runner/guest/layout.h
	@mkdir -p $(@D)
	$(RUNNER_CC) -E -P -undef -x c -I. -o $@ $<

$(RUNNER_DIR)/guest.elf: $(RUNNER_DIR)/guest.lds $(GUEST_OBJS)
	$(RUNNER_CC) $(GUEST_ARCH_CFLAGS) -nostdlib -static -no-pie \
		-Wl,--build-id=none,-z,noexecstack -o $@ -T $^ -lgcc

$(RUNNER_DIR)/guest.bin: $(RUNNER_DIR)/guest.elf
	$(RUNNER_OBJCOPY) -O binary $< $@

$(RUNNER_DIR)/runner/vmm/image.S.o: $(RUNNER_DIR)/guest.bin
$(RUNNER_DIR)/runner/vmm/image.S.o: private RUNNER_CFLAGS += -Wa,-I$(RUNNER_DIR)

$(BUILD)/unit/hist: runner/measure/hist.c runner/guest/hist.h
$(BUILD)/unit/journal: lib/journal.h lib/setting.c $(patsubst %,runner/%.c, \
	$(addprefix harness/,host_wide journal revert undo util) \
	$(addprefix host/,cgroup knob swap) measure/perf)
$(BUILD)/unit/journal: UNIT_CPPFLAGS = -pthread -DJOURNAL_DIR='"journals"'
$(BUILD)/unit/page: runner/guest/page.h
$(BUILD)/unit/size: runner/harness/options.c runner/harness/util.c
$(BUILD)/unit/watchdog: runner/harness/watchdog.c runner/harness/util.c
$(BUILD)/unit/watchdog: UNIT_CPPFLAGS = -pthread

-include $(RUNNER_OBJS:.o=.d) $(GUEST_OBJS:.o=.d)
