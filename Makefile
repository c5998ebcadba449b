# SPDX-License-Identifier: GPL-2.0-only
#
#   make            the unstall command and its runner
#   make compare    stock against patched kernel, in the lab
#   make check      the tests
#   make check-deep all tests that are not current; check-status says which are
#   make results    measure again what the docs show; see results/results.mk
#   make figures    write the docs' tables from the result files
#   make unit       build the unit tests, into $(BUILD)/unit
#   make install    the command, the series and the lab; honours DESTDIR, prefix
#                   install-command and install-lab each do one half
#   make deb        those halves as two Debian packages, into $(BUILD)
#   make kernel-deb packages of a patched kernel; see docs/install.md
#   make clean      remove $(BUILD); kernel trees in work/ stay
#
# CC, CFLAGS, CPPFLAGS and LDFLAGS apply to programs for this machine's
# architecture. WERROR=1 makes warnings errors, as the tests do.

VERSION := $(shell dist/version)

BUILD ?= build
HOST_ARCH := $(patsubst aarch64,arm64,$(shell uname -m))
ARCH ?= $(HOST_ARCH)

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra $(if $(filter 1,$(WERROR)),-Werror)
OBJCOPY ?= objcopy

prefix ?= /usr/local
bindir ?= $(prefix)/bin
libexecdir ?= $(prefix)/libexec
datadir ?= $(prefix)/share
unitdir ?= $(prefix)/lib/systemd/system

# $(call quote,TEXT) is one word for the shell, which still expands a leading ~/.
quote = $(subst '~/,~/',$(call literal,$1))
literal = '$(subst ','\'',$1)'

# BUILD is part of the name of every target, where make has no way to quote.
SPECIAL := " \# $$ % & ' ( ) * : ; < = > ? [ \ ` |
ifneq ($(strip $(words $(BUILD)) $(foreach c,$(SPECIAL),$(findstring $c,$(BUILD)))),1)
$(error make cannot build in '$(BUILD)'; set BUILD to a path with no blank \
	and none of $(SPECIAL))
endif

.DELETE_ON_ERROR:
.PHONY: all runner unit clean FORCE

all: runner

include runner/runner.mk lab/lab.mk workloads/workloads.mk
# Only a checkout has the result files.
-include results/results.mk
# An installed lab uses the command that was installed with it.
ifeq ($(wildcard installed.mk),)
include cli/cli.mk dist/dist.mk
else
include installed.mk
endif

# A unit test names what it tests as further prerequisites of its program:
#	$(BUILD)/unit/hist: runner/measure/hist.c
unit: $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*.c))

$(BUILD)/unit/%: tests/unit/%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -I. $(UNIT_CPPFLAGS) $(CPPFLAGS) \
		$(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c %.o,$^) \
		$(filter %.a,$^) $(UNIT_LIBS) -lcmocka -lm

clean:
	@build=$$(realpath -m $(BUILD)) work=$$(pwd -P)/work; \
	case $$work/ in "$${build%/}"/*) \
		echo "BUILD=$(BUILD) holds the sources or work/" >&2; exit 1;; esac; \
	case $$build/ in "$$work"/*) \
		echo "BUILD=$(BUILD) is inside work/" >&2; exit 1;; esac
	rm -rf $(BUILD)
