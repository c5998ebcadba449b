# SPDX-License-Identifier: GPL-2.0-only
# The lab's targets. Each script installs and builds what it needs.

.PHONY: init lab-guest compare check check-quick check-deep check-status lint

init lab-guest: %: $(BUILD)/$(ARCH)/%

$(BUILD)/$(ARCH)/init: lab/init.c
$(BUILD)/$(ARCH)/lab-guest: lab/debian/guest.c
$(BUILD)/$(ARCH)/init $(BUILD)/$(ARCH)/lab-guest:
	@mkdir -p $(@D)
	$(RUNNER_CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) $(RUNNER_USER_CFLAGS) \
		$(RUNNER_USER_LDFLAGS) -static -s -o $@ $(filter %.c,$^)

compare:
	@BUILD=$(BUILD) lab/compare $(ARCH)

check check-quick check-deep:
	@BUILD=$(BUILD) tests/run $@

check-status:
	@BUILD=$(BUILD) tests/run --status check-deep

lint:
	@BUILD=$(BUILD) tests/lint

# make print-NAME, for scripts
print-%:
	@$(info $($*)):
