# SPDX-License-Identifier: GPL-2.0-only
# Marks an installed lab, which has the unstall command but not its source.

UNSTALL ?= @bindir@/unstall

.PHONY: installed-command
all: installed-command
installed-command:
	ln -sfn '$(UNSTALL)' $(BUILD)/unstall

# An upgrade's sources can be older than what a user built from the last ones.
.EXTRA_PREREQS := $(BUILD)/sources-@digest@

$(BUILD)/sources-@digest@:
	mkdir -p $(@D)
	rm -f $(@D)/sources-????????????
	touch $@
