# SPDX-License-Identifier: GPL-2.0-only
# The lab's targets. Each script installs and builds what it needs.

.PHONY: init compare check check-quick check-deep lint

init: $(BUILD)/$(ARCH)/init

$(BUILD)/%/init: lab/init.c
	@mkdir -p $(@D)
	$$(sed -n s/^triplet=//p lab/arch/$*.sh)-gcc -std=gnu11 -D_GNU_SOURCE \
		$(WARNINGS) -O2 -static -s -o $@ $<

compare:
	@BUILD=$(BUILD) lab/compare $(ARCH)

check check-quick check-deep:
	@BUILD=$(BUILD) tests/run $@

lint:
	@BUILD=$(BUILD) tests/lint

# make print-NAME, for scripts
print-%:
	@$(info $($*)):
