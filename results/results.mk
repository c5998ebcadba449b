# SPDX-License-Identifier: GPL-2.0-only
#
#   make results   measure again; ONLY='aging 6.12' chooses what and where
#   make figures   write the docs' tables and the cover letters' figures

.PHONY: results figures

results:
	@BUILD=$(BUILD) results/measure $(ONLY)

figures: $(BUILD)/unstall
	@BUILD=$(BUILD) results/figures
