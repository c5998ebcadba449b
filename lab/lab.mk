# SPDX-License-Identifier: GPL-2.0-only

.PHONY: init

init: $(BUILD)/$(ARCH)/init

$(BUILD)/%/init: lab/init.c
	@mkdir -p $(@D)
	$$(sed -n s/^triplet=//p lab/arch/$*.sh)-gcc -std=gnu11 $(WARNINGS) \
		-O2 -static -s -o $@ $<
