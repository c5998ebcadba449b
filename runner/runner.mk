# SPDX-License-Identifier: GPL-2.0-only
# `make runner [ARCH=...] [BUILD=...]` builds $(BUILD)/$(ARCH)/unstall-runner.
# An architecture is the two folders guest/ARCH and runner/vmm/ARCH.

BUILD ?= build
ARCH ?= $(patsubst aarch64,arm64,$(shell uname -m))

ifeq ($(wildcard guest/$(ARCH)/arch.mk),)
$(error unknown ARCH '$(ARCH)'; choose from: \
	$(patsubst guest/%/arch.mk,%,$(wildcard guest/*/arch.mk)))
endif
include guest/$(ARCH)/arch.mk

RUNNER_DIR := $(BUILD)/$(ARCH)
RUNNER := $(RUNNER_DIR)/unstall-runner
RUNNER_CC ?= $(RUNNER_TRIPLET)-gcc
RUNNER_OBJCOPY ?= $(RUNNER_TRIPLET)-objcopy

RUNNER_BASE_CFLAGS := -std=gnu11 -O2 -g -Wall -Wextra -Werror -I. -MMD -MP
RUNNER_CFLAGS := $(RUNNER_BASE_CFLAGS) -D_GNU_SOURCE -pthread
GUEST_CFLAGS := $(RUNNER_BASE_CFLAGS) -Iguest/$(ARCH) -ffreestanding -fno-pie \
	-fno-stack-protector -fno-asynchronous-unwind-tables \
	-fno-tree-loop-distribute-patterns $(GUEST_ARCH_CFLAGS)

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
	$(RUNNER_CC) -static -pthread -o $@ $^ -lm

$(RUNNER_OBJS): $(RUNNER_DIR)/%.o: %
	@mkdir -p $(@D)
	$(RUNNER_CC) $(RUNNER_CFLAGS) -Wa,-I$(RUNNER_DIR) -c -o $@ $<

$(GUEST_OBJS): $(RUNNER_DIR)/%.o: %
	@mkdir -p $(@D)
	$(RUNNER_CC) $(GUEST_CFLAGS) -c -o $@ $<

$(RUNNER_DIR)/guest.lds: guest/image.lds guest/layout.h
	@mkdir -p $(@D)
	$(RUNNER_CC) -E -P -undef -x c -I. -o $@ $<

$(RUNNER_DIR)/guest.elf: $(RUNNER_DIR)/guest.lds $(GUEST_OBJS)
	$(RUNNER_CC) $(GUEST_ARCH_CFLAGS) -nostdlib -static -no-pie \
		-Wl,--build-id=none,-z,noexecstack,--no-warn-rwx-segments \
		-o $@ -T $^ -lgcc

$(RUNNER_DIR)/guest.bin: $(RUNNER_DIR)/guest.elf
	$(RUNNER_OBJCOPY) -O binary $< $@

$(RUNNER_DIR)/runner/vmm/image.S.o: $(RUNNER_DIR)/guest.bin

$(BUILD)/unit/hist: runner/hist.c guest/hist.h
$(BUILD)/unit/page: guest/page.h
$(BUILD)/unit/size: runner/options.c runner/util.c

-include $(RUNNER_OBJS:.o=.d) $(GUEST_OBJS:.o=.d)
