# SPDX-License-Identifier: GPL-2.0-only
# Installation, and the Debian packages.

.PHONY: install install-command install-lab deb kernel-deb

# $(call staged,PATH) is where to write PATH, quoted for the shell.
staged = $(call quote,$(DESTDIR)$1)
DOC_DIR = $(call staged,$(datadir)/doc/unstall)
LAB_DIR = $(call staged,$(datadir)/unstall)
UNIT_DIR = $(call staged,$(unitdir))

install: install-command install-lab

# The units are installed, and left for the operator to enable.
install-command: $(BUILD)/unstall $(BUILD)/unstall.8 runner
	$(if $(filter-out $(HOST_ARCH),$(ARCH)), \
		$(error cannot install for ARCH=$(ARCH) on $(HOST_ARCH)))
	install -D -t $(call staged,$(bindir)) $(BUILD)/unstall
	install -D -t $(call staged,$(libexecdir)/unstall) $(RUNNER)
	install -Dm644 -t $(call staged,$(datadir)/man/man8) $(BUILD)/unstall.8
	install -Dm644 -t $(call staged,$(datadir)/unstall) dist/unstall.rules.yml \
		dist/unstall.dashboard.json
	install -Dm644 dist/unstall.bash \
		$(call staged,$(datadir)/bash-completion/completions/unstall)
	install -Dm644 -t $(DOC_DIR) README.md CHANGELOG.md CONTRIBUTING.md \
		ARCHITECTURE.md
	install -Dm644 -t $(DOC_DIR)/docs docs/*.md docs/*.svg
	install -Dm644 -t $(DOC_DIR)/docs/dev docs/dev/*.md
	install -Dm644 -t $(UNIT_DIR) dist/*.service dist/*.timer
	for name in unstall-metrics unstall-record; do \
		dist/service $$name $(call quote,$(bindir)/unstall) \
			>$(UNIT_DIR)/$$name.service || exit; \
	done

# The lab gets the whole source. It compiles a runner and an init for whichever
# architecture it boots, and packages for its Debian host.
install-lab:
	dist/source $(LAB_DIR)
	ln -sfnr $(call staged,$(bindir)/unstall) $(LAB_DIR)/command
	digest=$$(cd $(LAB_DIR) && find . -type f ! -name installed.mk -print0 | \
		LC_ALL=C sort -z | xargs -0 cat | sha256sum | cut -c1-12) && \
	sed "s/@digest@/$$digest/" dist/installed.mk >$(LAB_DIR)/installed.mk
	chmod 644 $(LAB_DIR)/installed.mk

deb:
	@BUILD=$(BUILD) dist/deb

kernel-deb:
	@BUILD=$(BUILD) kernel/deb
