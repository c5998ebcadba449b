# SPDX-License-Identifier: GPL-2.0-only
# Marks an installed lab, where the link "command" leads to the unstall command.

.PHONY: installed-command
all: installed-command
installed-command:
	ln -sfn "$${UNSTALL:-$$(realpath -m command)}" $(BUILD)/unstall

# An upgrade's sources can be older than what a user built from the last ones.
.EXTRA_PREREQS := $(BUILD)/sources-@digest@

$(BUILD)/sources-@digest@:
	mkdir -p $(@D)
	rm -f $(@D)/sources-????????????
	touch $@
