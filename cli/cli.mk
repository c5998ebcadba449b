# SPDX-License-Identifier: GPL-2.0-only
# The unstall command. Unlike the runner, it is always built natively.

CLI_PACKAGES := jansson smartcols
# Expanded late, so that make can first install what is missing.
CLI_CPPFLAGS = -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -I. \
	-DNATIVE_ARCH='"$(HOST_ARCH)"' -DLIBEXECDIR='"$(libexecdir)"' \
	$(patsubst -I%,-isystem %,$(filter -I%, \
		$(shell pkg-config --cflags $(CLI_PACKAGES))))
CLI_LIBS = $(shell pkg-config --libs $(CLI_PACKAGES)) -lm

CLI_SOURCES := $(wildcard cli/*.c cli/*/*.c)
CLI_OBJECTS := $(CLI_SOURCES:%.c=$(BUILD)/%.o)
CLI_ARCHIVE := $(BUILD)/cli/libunstall.a

all: $(BUILD)/unstall

$(BUILD)/cli/%.o: cli/%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(CLI_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) \
		-MMD -MP -c -o $@ $<

$(CLI_ARCHIVE): $(filter-out %/main.o,$(CLI_OBJECTS))
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/unstall: $(BUILD)/cli/main.o $(CLI_ARCHIVE)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(CLI_LIBS)

CLI_UNITS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/unit/cli_*.c))
$(CLI_UNITS): $(CLI_ARCHIVE)
$(CLI_UNITS): UNIT_LIBS = $(CLI_LIBS)

-include $(CLI_OBJECTS:.o=.d)
