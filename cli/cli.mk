# SPDX-License-Identifier: GPL-2.0-only
# The unstall command. Unlike the runner, it is always built natively.

CLI_PACKAGES := jansson smartcols ncursesw libbpf libsystemd

c_string = $(call literal,"$(subst ",\",$(subst \,\\,$1))")
CLI_SETTINGS = -DVERSION=$(call c_string,$(VERSION)) \
	-DLIBEXECDIR=$(call c_string,$(libexecdir)) \
	-DDATADIR=$(call c_string,$(datadir))

# Expanded late, so that make can first install what is missing.
CLI_CPPFLAGS = -D_GNU_SOURCE -I. -DNATIVE_ARCH='"$(HOST_ARCH)"' $(CLI_SETTINGS) \
	$(patsubst -I%,-isystem %,$(filter -I%, \
		$(shell pkg-config --cflags $(CLI_PACKAGES))))
CLI_LIBS = $(shell pkg-config --libs $(CLI_PACKAGES)) -lm

CLI_SOURCES := $(wildcard cli/*.c cli/*/*.c lib/*.c)
CLI_OBJECTS := $(CLI_SOURCES:%.c=$(BUILD)/%.o)
CLI_ARCHIVE := $(BUILD)/cli/libunstall.a

all: $(BUILD)/unstall

$(CLI_OBJECTS): $(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(CLI_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) \
		-MMD -MP -c -o $@ $<

# A new commit or prefix rebuilds only the files that use one of the settings.
$(patsubst %.c,$(BUILD)/%.o,$(shell grep -lwE 'VERSION|LIBEXECDIR|DATADIR' \
	$(CLI_SOURCES))): $(BUILD)/cli/settings

$(BUILD)/cli/settings: FORCE
	@mkdir -p $(@D)
	@printf '%s\n' $(CLI_SETTINGS) | cmp -s - $@ || \
		printf '%s\n' $(CLI_SETTINGS) >$@

# The BPF program, which the command carries inside. Old arm64 kernels need kprobes.
BPF_CC ?= clang
BPF_BUILDS_x86_64 := trampolines
BPF_BUILDS_arm64 := trampolines kprobes
BPF_OBJECTS := $(BPF_BUILDS_$(HOST_ARCH):%=$(BUILD)/cli/watch/bpf/%.o)
BPF_CPPFLAGS = -I. -DFOR_$(HOST_ARCH) \
	-idirafter $(shell pkg-config --variable=includedir libbpf)

$(BPF_OBJECTS): $(BUILD)/cli/watch/bpf/%.o: $(wildcard cli/watch/bpf/*.[ch])
	@mkdir -p $(@D)
	$(BPF_CC) -target bpf -mcpu=v3 -std=gnu11 -O2 -g -fdebug-compilation-dir . \
		$(BPF_CPPFLAGS) $(if $(filter kprobes,$*),-DWITH_KPROBES) \
		$(WARNINGS) -Wno-unused-parameter -c -o $@ cli/watch/bpf/probes.c

$(BUILD)/cli/watch/objects.o: cli/watch/objects.S $(BPF_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) \
		-DTRAMPOLINES='"$(word 1,$(BPF_OBJECTS))"' \
		-DKPROBES='"$(word 2,$(BPF_OBJECTS))"' -c -o $@ $<

$(CLI_ARCHIVE): $(filter-out %/main.o,$(CLI_OBJECTS)) $(BUILD)/cli/watch/objects.o
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/unstall: $(BUILD)/cli/main.o $(CLI_ARCHIVE)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(CLI_LIBS)

CLI_UNITS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/unit/cli_*.c))
$(CLI_UNITS): $(CLI_ARCHIVE)
$(CLI_UNITS): UNIT_LIBS = $(CLI_LIBS)

-include $(CLI_OBJECTS:.o=.d)

$(BUILD)/unstall.8: docs/unstall.8.scd
	@mkdir -p $(@D)
	scdoc <$< >$@

# Every parser, with its own copy of the code under the sanitizers.
FUZZ_FLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_SOURCES := tests/fuzz/parsers.c $(wildcard cli/util/*.c lib/*.c) \
	$(filter-out %/plot.c %/runner.c,$(wildcard cli/results/*.c)) \
	$(addprefix cli/host/,files.c names.c peek.c ram.c vmm.c vms.c) \
	$(addprefix cli/watch/,causes.c landmarks.c stats.c)

$(BUILD)/fuzz-parsers: $(FUZZ_SOURCES) $(wildcard cli/*/*.h lib/*.h)
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(CLI_CPPFLAGS) $(WARNINGS) $(FUZZ_FLAGS) -o $@ \
		$(FUZZ_SOURCES) $(CLI_LIBS)

unit: $(BUILD)/fuzz-parsers
