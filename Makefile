# SPDX-License-Identifier: GPL-2.0-only
#
#   make            the unstall command and its runner
#   make compare    stock against patched kernel, in the lab
#   make check      the tests
#   make unit       build the unit tests, into $(BUILD)/unit
#   make install    the command, the series and the lab; honours DESTDIR, prefix
#   make deb        the same as a Debian package, into $(BUILD)
#   make kernel-deb packages of a patched kernel; see docs/install.md
#   make clean      remove $(BUILD); kernel trees in work/ stay

VERSION := 0.1.0

BUILD ?= build
HOST_ARCH := $(patsubst aarch64,arm64,$(shell uname -m))
ARCH ?= $(HOST_ARCH)

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror

prefix ?= /usr/local
bindir ?= $(prefix)/bin
libexecdir ?= $(prefix)/libexec
datadir ?= $(prefix)/share
unitdir ?= $(prefix)/lib/systemd/system

.DELETE_ON_ERROR:
.PHONY: all runner unit install clean

all: runner

-include cli/cli.mk
-include runner/runner.mk
-include lab/lab.mk
-include workloads/workloads.mk
-include dist/dist.mk
-include installed.mk

# A unit test names what it tests as further prerequisites of its program:
#	$(BUILD)/unit/hist: runner/hist.c
unit: $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*.c))

$(BUILD)/unit/%: tests/unit/%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -I. $(UNIT_CPPFLAGS) $(WARNINGS) \
		$(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c %.o,$^) \
		$(filter %.a,$^) $(UNIT_LIBS) -lcmocka -lm

clean:
	$(if $(filter $(patsubst %/,%,$(abspath $(BUILD)))/%,$(CURDIR)/work/), \
		$(error BUILD=$(BUILD) holds the sources or work/))
	$(if $(filter $(CURDIR)/work/%,$(abspath $(BUILD))/), \
		$(error BUILD=$(BUILD) is inside work/))
	rm -rf $(BUILD)
