# Installing. The commands hold the static library, so they run wherever they are put.

PREFIX    ?= /usr/local
BINDIR     = $(PREFIX)/bin
LIBDIR     = $(PREFIX)/lib
INCLUDEDIR = $(PREFIX)/include
DATADIR    = $(PREFIX)/share
MANDIR     = $(DATADIR)/man

BASH_COMPLETIONS = $(DATADIR)/bash-completion/completions
ZSH_COMPLETIONS  = $(DATADIR)/zsh/site-functions
PKG_CONFIG_FILE  = $(LIBDIR)/pkgconfig/tracekit.pc

.PHONY: install uninstall dist

# $(call installed,ACTION) calls ACTION,MODE,SOURCE,DESTINATION for each file, a line each.
define installed
$(if $(filter /%,$(firstword $(LIBDIR))),,$(error PREFIX must be an absolute path, not $(PREFIX)))
$(foreach command,$(COMMANDS),
$(call $(1),755,$(command),$(BINDIR)/$(notdir $(command))))
$(call $(1),755,$(or $(MPI_PROGRAM),cmd/cli/without-mpi.sh),$(BINDIR)/tracekit-mpi)
$(foreach name,$(NAMES),
$(call $(1),644,$(BUILD)/completion.bash,$(BASH_COMPLETIONS)/$(name)))
$(call $(1),644,$(BUILD)/completion.zsh,$(ZSH_COMPLETIONS)/_tracekit)
$(foreach page,$(MANUALS),
$(call $(1),644,$(page),$(MANDIR)/man$(subst .,,$(suffix $(page)))/$(notdir $(page))))
$(call $(1),644,lib/tracekit.h,$(INCLUDEDIR)/tracekit.h)
$(call $(1),644,$(LIBRARY),$(LIBDIR)/libtracekit.a)
$(call $(1),755,$(DYNAMIC),$(LIBDIR)/$(notdir $(DYNAMIC)))
endef

copy      = $(QUIET)install -D -m $(1) $(2) "$(DESTDIR)$(3)"
remove    = $(QUIET)rm -f "$(DESTDIR)$(3)"
LINKS     = "$(DESTDIR)$(LIBDIR)/$(SONAME)" "$(DESTDIR)$(LIBDIR)/libtracekit.so"
MPI_LINKS = $(foreach name,$(MPI_NAMES),"$(DESTDIR)$(BINDIR)/$(name)")

# Outside the system's folders, a program has to be told where the shared library is.
RUN_PATH = $(if $(filter /lib% /usr/lib%,$(LIBDIR)),, -Wl$(comma)-rpath$(comma)"$${libdir}")
comma    = ,

install: all
	$(call installed,copy)
	$(QUIET)for link in $(LINKS); do ln -sf $(notdir $(DYNAMIC)) "$$link"; done
	$(QUIET)for link in $(MPI_LINKS); do ln -sf tracekit-mpi "$$link"; done
	$(QUIET)printf '%s\n' 'prefix=$(PREFIX)' 'libdir=$(LIBDIR)' 'includedir=$(INCLUDEDIR)' '' \
	    'Name: tracekit' 'Description: Read, filter and write the event traces of parallel programs' \
	    'Version: $(VERSION)' 'Cflags: -I"$${includedir}"' \
	    'Libs: -L"$${libdir}"$(RUN_PATH) -ltracekit' 'Libs.private: $(strip $(LIBS))' | \
	    install -D -m 644 /dev/stdin "$(DESTDIR)$(PKG_CONFIG_FILE)"
	@$(if $(SILENT),,echo "They are installed in $(DESTDIR)$(BINDIR).")

uninstall:
	$(call installed,remove)
	$(QUIET)rm -f $(LINKS) $(MPI_LINKS) "$(DESTDIR)$(PKG_CONFIG_FILE)"

dist: $(BUILD)/tracekit-$(VERSION).tar.gz

$(BUILD)/tracekit-$(VERSION).tar.gz: FORCE
	$(call step,TAR) tar -czf $@ --transform 's,^,tracekit-$(VERSION)/,S' --sort=name \
	    --owner=0 --group=0 --mode=go=u,go-w --exclude=__pycache__ Makefile README.md CHANGELOG.md \
	    LICENSE lib cmd formats man tests .ci .clang-format .clang-tidy .gitignore
