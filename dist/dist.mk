# SPDX-License-Identifier: GPL-2.0-only
# The installed lab, and the Debian packages.

.PHONY: install-lab deb kernel-deb

# The lab compiles its own runner and init, for whichever architecture it boots.
LAB_SOURCES := Makefile guest lab runner tests/upstream workloads
LAB_FILES := $(LAB_SOURCES) $(wildcard docs/results*.md) \
	$(addprefix kernel/,apply deb group groups) $(wildcard kernel/[0-9]*/)
LAB_DIR = $(DESTDIR)$(datadir)/unstall

install: install-lab

# An older installation's patches would join this one's series, so they go first.
install-lab:
	rm -rf $(addprefix $(LAB_DIR)/,$(LAB_SOURCES) docs kernel)
	install -d $(LAB_DIR)
	tar -cf - --mode=u=rwX,go=rX $(LAB_FILES) | \
		(umask 022 && tar -xf - --no-same-owner -C $(LAB_DIR))
	digest=$$(find $(LAB_SOURCES) -type f -print0 | LC_ALL=C sort -z | \
		xargs -0 cat | sha256sum | cut -c1-12) && \
	sed "s|@bindir@|$(bindir)|; s|@digest@|$$digest|" dist/installed.mk \
		>$(LAB_DIR)/installed.mk
	chmod 644 $(LAB_DIR)/installed.mk
	install -Dm644 -t $(DESTDIR)$(datadir)/doc/unstall README.md
	install -Dm644 -t $(DESTDIR)$(datadir)/doc/unstall/docs docs/*.md docs/*.svg

deb:
	@BUILD=$(BUILD) dist/deb $(VERSION)

kernel-deb:
	@BUILD=$(BUILD) kernel/deb
