# SPDX-License-Identifier: GPL-2.0-only
# `make runner [ARCH=...] [BUILD=...]` builds $(BUILD)/$(ARCH)/unstall-runner.
# An architecture is the two folders guest/ARCH and runner/vmm/ARCH.

ifeq ($(wildcard guest/$(ARCH)/arch.mk),)
$(error unknown ARCH '$(ARCH)'; choose from: \
	$(patsubst guest/%/arch.mk,%,$(wildcard guest/*/arch.mk)))
endif
include guest/$(ARCH)/arch.mk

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
GUEST_CFLAGS := $(RUNNER_BASE_CFLAGS) -O2 -g -Iguest/$(ARCH) -ffreestanding \
	-fno-pie -fno-stack-protector -fno-stack-clash-protection \
	-U_FORTIFY_SOURCE -fno-asynchronous-unwind-tables $(GUEST_ARCH_CFLAGS)

# A folder of scenarios that is named for an architecture is for that one alone.
OTHER_ARCHS := $(filter-out $(ARCH), \
	$(patsubst guest/%/arch.mk,%,$(wildcard guest/*/arch.mk)))
RUNNER_SRCS := $(sort $(filter-out $(addsuffix /%, \
	$(addprefix runner/scenarios/,$(OTHER_ARCHS))), \
	$(wildcard runner/*.c runner/vmm/*.[cS] runner/vmm/$(ARCH)/*.c \
	runner/scenarios/*.c runner/scenarios/*/*.c)))
GUEST_SRCS := $(sort $(wildcard guest/*.c guest/$(ARCH)/*.[cS]))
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

$(RUNNER_DIR)/guest.lds: guest/image.lds guest/layout.h
	@mkdir -p $(@D)
	$(RUNNER_CC) -E -P -undef -x c -I. -o $@ $<

$(RUNNER_DIR)/guest.elf: $(RUNNER_DIR)/guest.lds $(GUEST_OBJS)
	$(RUNNER_CC) $(GUEST_ARCH_CFLAGS) -nostdlib -static -no-pie \
		-Wl,--build-id=none,-z,noexecstack -o $@ -T $^ -lgcc

$(RUNNER_DIR)/guest.bin: $(RUNNER_DIR)/guest.elf
	$(RUNNER_OBJCOPY) -O binary $< $@

$(RUNNER_DIR)/runner/vmm/image.S.o: $(RUNNER_DIR)/guest.bin
$(RUNNER_DIR)/runner/vmm/image.S.o: private RUNNER_CFLAGS += -Wa,-I$(RUNNER_DIR)

$(BUILD)/unit/hist: runner/hist.c guest/hist.h
$(BUILD)/unit/journal: runner/journal_format.h $(patsubst %,runner/%.c, \
	cgroup host_wide journal knob loop_swap perf undo util)
$(BUILD)/unit/journal: UNIT_CPPFLAGS = -pthread -DJOURNAL_DIR='"journals"'
$(BUILD)/unit/page: guest/page.h
$(BUILD)/unit/size: runner/options.c runner/util.c

-include $(RUNNER_OBJS:.o=.d) $(GUEST_OBJS:.o=.d)
