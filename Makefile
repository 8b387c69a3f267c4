# GNU make. Everything that is built goes to $(BUILD). tests/README.md describes the targets.

BUILD  ?= build
SHARED ?= ../shared
CFLAGS ?= -O2 -g
MPICC  ?= mpicc
JOBS   ?= $(shell getconf _NPROCESSORS_ONLN)

# For its demangler. By this name it needs no C++ compiler.
CXX_RUNTIME ?= -l:libstdc++.so.6

PREFIX     ?= /usr/local
BINDIR      = $(PREFIX)/bin
LIBDIR      = $(PREFIX)/lib
INCLUDEDIR  = $(PREFIX)/include
DATADIR     = $(PREFIX)/share
MANDIR      = $(DATADIR)/man

VERSION := $(shell sed -n 's/^.define TRK_VERSION "\(.*\)"/\1/p' lib/tracekit.h)
# The number changes only if programs that were linked before would break.
SONAME   = libtracekit.so.0

# `make deps GOAL` installs what GOAL needs before anything else runs, also under -j.
DEPS     = $(filter deps,$(MAKECMDGOALS))
DEPS_FOR = $(or $(filter-out deps,$(MAKECMDGOALS)),test)

# WITH_YAJL, WITH_SQLITE, WITH_MICROHTTPD and WITH_MPI are 1 or 0: as given, or else as found here.
FEATURES = $(BUILD)/features.mk
include $(FEATURES)

WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
           -Wmissing-prototypes -Wformat=2 -Wundef -Wvla
# Without errno, llrint is one instruction in the clock correction of each event.
REQUIRED = -std=c11 -I. -D_XOPEN_SOURCE=700 -D_FILE_OFFSET_BITS=64 -pthread -fno-math-errno \
           -fPIC -fvisibility=hidden
OPTIONAL = -DTRK_WITH_YAJL=$(HAS_YAJL) -DTRK_WITH_SQLITE=$(HAS_SQLITE) \
           -DTRK_WITH_MICROHTTPD=$(HAS_MICROHTTPD)
C_RULES  = $(REQUIRED) $(OPTIONAL) -I$(BUILD)/embedded $(WARNINGS) $(CPPFLAGS)
with     = $(if $(filter 1,$(HAS_$(1))),$(2))
LIBS     = -larchive $(call with,YAJL,-lyajl) $(call with,SQLITE,-lsqlite3) -lzstd -lz $(CXX_RUNTIME) -lm -pthread

# What the wrapper of Open MPI or MPICH adds to the compiler.
MPI_FLAGS   = $(wordlist 2,999,$(shell $(MPICC) -show))
MPI_HEADERS = $(patsubst -I%,-isystem %,$(filter -I%,$(MPI_FLAGS)))

FUZZ_FLAGS = -O1 -g -fsanitize=fuzzer-no-link,address,undefined

# libotf2 and libotf judge tests and are the peers in benchmarks. Only those recipes expand these.
ORACLE_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags otf2; otfconfig --includes))
ORACLE_LIBS  = $(shell pkg-config --libs otf2; otfconfig --libs)

LIB_SOURCES   = $(sort $(wildcard lib/*.c lib/*/*.c lib/*/*/*.c formats/*.c formats/*/*.c))
CLI_SOURCES   = $(sort $(wildcard cmd/cli/*.c))
CMD_SOURCES   = $(sort $(wildcard cmd/*.c))
MPI_SOURCES   = $(sort $(wildcard cmd/mpi/*.c))
UNIT_SOURCES  = $(sort $(wildcard tests/unit/*.c))
TOOL_SOURCES  = $(sort $(wildcard tests/tools/*.c))
BENCH_SOURCES = $(sort $(wildcard tests/bench/*.c))
FUZZ_SOURCES  = tests/fuzz/driver.c tests/fuzz/replay.c
SOURCES       = $(LIB_SOURCES) $(sort $(wildcard cmd/*.c cmd/*/*.c tests/*/*.c))
ASSETS        = $(wildcard cmd/*/*.html cmd/*/*.css cmd/*/*.js)
JAVASCRIPT    = $(wildcard cmd/*/*.js tests/*/*.mjs)
PAGES         = $(patsubst %/,%,$(sort $(dir $(wildcard cmd/*/*.js))))
HEADERS       = $(wildcard lib/*.h $(addsuffix *.h,$(sort $(dir $(SOURCES)))))
SCRIPTS       = .ci/run $(wildcard cmd/*/*.sh cmd/*/*.bash tests/*.sh tests/*/*.sh tests/*/*.bash \
                                   tests/*/*.bats tests/bench/*.bench)
MANUALS       = $(wildcard man/*.[1-8])

objects  = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
LIBRARY  = $(BUILD)/libtracekit.a
DYNAMIC  = $(BUILD)/libtracekit.so.$(VERSION)
EMBEDDED = $(ASSETS:%=$(BUILD)/embedded/%.inc)
MPI_COMMANDS = $(if $(MPI_SOURCES),tconv tfilter tcheck tinfo)
MPI_NAMES    = $(MPI_COMMANDS:%=%-mpi)
MPI_PROGRAM  = $(if $(MPI_SOURCES),$(call with,MPI,$(BUILD)/libexec/tracekit-mpi))
PARALLEL = $(call with,MPI,$(MPI_NAMES:%=$(BUILD)/bin/%))
COMMANDS = $(CMD_SOURCES:cmd/%.c=$(BUILD)/bin/%)
UNITS    = $(UNIT_SOURCES:tests/unit/%.c=$(BUILD)/unit/%)
TOOLS    = $(TOOL_SOURCES:tests/tools/%.c=$(BUILD)/tests/%)
PEERS    = $(BENCH_SOURCES:tests/bench/%.c=$(BUILD)/tests/%)
REPLAY   = $(BUILD)/tests/replay
DAMAGE   = $(BUILD)/tests/damage
FAULTY   = $(CMD_SOURCES:cmd/%.c=$(BUILD)/faulty/%)
FORKING  = $(MPI_COMMANDS:%=$(BUILD)/tests/%-forks)
RACES    = $(BUILD)/races

# These goals use all cores, unless one beside them needs the machine or an order to itself.
ifeq ($(if $(filter test lint demo fuzz torture races,$(MAKECMDGOALS)),$(filter bench clean,$(MAKECMDGOALS)),no),)
MAKEFLAGS += -j$(JOBS)
endif
PLACES = BUILD='$(abspath $(BUILD))' SHARED='$(abspath $(SHARED))'

.PHONY: all clean deps demo install uninstall dist test test-programs lint bench fuzz torture \
        races FORCE
.SECONDEXPANSION:
.SECONDARY:
.DELETE_ON_ERROR:

all: $(COMMANDS) $(PARALLEL) $(DYNAMIC) $(BUILD)/completion.bash $(BUILD)/completion.zsh

clean:
	rm -rf $(BUILD)

deps:
	@tests/deps.sh build $(DEPS_FOR)
	@$(if $(filter test lint,$(DEPS_FOR)),tests/devtools/install.sh)
	@$(if $(filter test,$(DEPS_FOR)),tests/devtools/conda.sh)

demo: all
	@$(PLACES) tests/demo.sh

test-programs: all $(UNITS) $(TOOLS) $(PEERS) $(REPLAY) $(DAMAGE) $(FAULTY) $(FORKING)

test: test-programs
	@$(PLACES) JOBS=$(JOBS) tests/run.sh $(ONLY)

bench: all $(TOOLS) $(PEERS)
	@$(PLACES) tests/bench/run.sh $(ONLY)

torture: all $(BUILD)/tests/random_trace $(DAMAGE) $(FAULTY)
	@$(PLACES) tests/torture/run.sh $(ONLY)

# Not optimised, because building takes longer than these tests do.
races:
	@$(MAKE) BUILD=$(RACES) CFLAGS='-O0 -g -fsanitize=thread' all $(RACES)/unit/pipeline \
	    $(RACES)/unit/thread_pool $(RACES)/unit/slabs $(RACES)/tests/gen_otf2 \
	    $(RACES)/tests/gen_mix $(RACES)/tests/random_trace
	@$(PLACES) BUILD='$(abspath $(RACES))' JOBS=$(JOBS) tests/run.sh thread_pool pipeline slabs threads

fuzz: all
	@$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_FLAGS)' $(BUILD)/fuzz/fuzzer
	@$(PLACES) tests/fuzz/run.sh $(ONLY)

lint: $(patsubst %,$(BUILD)/lint/%.ok,$(SOURCES) $(HEADERS) $(JAVASCRIPT) $(PAGES:=/types) \
                                   $(SCRIPTS) $(MANUALS))

# Building

found  = $(shell $(1) >/dev/null 2>&1 && echo 1 || echo 0)
header = $(call found,$(CC) $(CPPFLAGS) $(CFLAGS) -E -include $(1) -x c /dev/null)

# The file keeps its date while its contents stay, so only a change rebuilds.
$(FEATURES): FORCE | $(DEPS)
	@mkdir -p $(@D)
	@text=$$(printf 'HAS_%s = %s\n' YAJL $(or $(WITH_YAJL),$(call header,yajl/yajl_parse.h)) \
	    SQLITE $(or $(WITH_SQLITE),$(call header,sqlite3.h)) \
	    MICROHTTPD $(or $(WITH_MICROHTTPD),$(call header,microhttpd.h)) \
	    MPI $(or $(WITH_MPI),$(call found,$(MPICC) -show))); \
	echo "$$text" | cmp -s - $@ || echo "$$text" >$@

define link
@mkdir -p $(@D)
$(CC) $(CFLAGS) $(LDFLAGS) $^ $(1) $(LIBS) $(LDLIBS) -o $@
endef

$(BUILD)/obj/tests/tools/%.o $(BUILD)/lint/tests/tools/%.c.ok: C_RULES += $(ORACLE_FLAGS)
$(BUILD)/lint/tests/bench/%.c.ok: C_RULES += $(ORACLE_FLAGS)
$(BUILD)/lint/tests/examples/%.c.ok: C_RULES += -Ilib
$(BUILD)/obj/cmd/mpi/%.o $(BUILD)/lint/cmd/mpi/%.c.ok: C_RULES += $(MPI_HEADERS)
$(BUILD)/bin/tview $(BUILD)/faulty/tview: LIBS += $(call with,MICROHTTPD,-lmicrohttpd)

# A file of a page becomes the bytes of an initialiser, each with a comma after it.
$(BUILD)/embedded/%.inc: % Makefile
	@mkdir -p $(@D)
	od -An -v -to1 $< | sed "s/ \([0-7]*\)/'\\\\\1',/g" >$@

$(BUILD)/obj/%.o: %.c $(FEATURES) | $(EMBEDDED)
	@mkdir -p $(@D)
	$(CC) $(C_RULES) $(CFLAGS) -MMD -MP -c $< -o $@

$(LIBRARY): $(call objects,$(LIB_SOURCES))
	rm -f $@
	$(AR) qcs $@ $^

$(DYNAMIC): $(call objects,$(LIB_SOURCES))
	$(call link,-shared -Xlinker -soname=$(SONAME))

# A command is its main, its own folder, and what all commands share.
command = $(call objects,cmd/$(1).c $(sort $(wildcard cmd/$(1)/*.c)) $(CLI_SOURCES))

$(COMMANDS): $(BUILD)/bin/%: $$(call command,$$*) $(LIBRARY)
	$(call link)

# The -mpi names are links to one program, in which the main of each command has another name.
$(BUILD)/obj/mains/%.o: cmd/%.c cmd/mpi/program.h $(BUILD)/obj/cmd/%.o
	@mkdir -p $(@D)
	$(CC) $(C_RULES) $(CFLAGS) -include cmd/mpi/program.h -Dmain=$*_main -c $< -o $@

ALL_IN_ONE = $(MPI_COMMANDS:%=$(BUILD)/obj/mains/%.o) $(call objects,cmd/mpi/program.c \
             $(sort $(wildcard $(MPI_COMMANDS:%=cmd/%/*.c))) $(CLI_SOURCES))

$(BUILD)/libexec/tracekit-mpi: $(ALL_IN_ONE) $(call objects,cmd/mpi/world.c) $(LIBRARY)
	$(call link,$(MPI_FLAGS))

$(BUILD)/tests/forks: $(ALL_IN_ONE) $(call objects,tests/cluster/forks.c) $(LIBRARY)
	$(call link)

$(PARALLEL): $(MPI_PROGRAM)
	@mkdir -p $(@D)
	ln -sf ../libexec/$(<F) $@

$(FORKING): $(BUILD)/tests/forks
	ln -sf $(<F) $@

$(UNITS): $(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(LIBRARY)
	$(call link)

$(TOOLS): $(BUILD)/tests/%: $(BUILD)/obj/tests/tools/%.o $(LIBRARY)
	$(call link,$(ORACLE_LIBS))

$(REPLAY): $(call objects,$(FUZZ_SOURCES)) $(LIBRARY)
	$(call link)

$(BUILD)/fuzzer: $(call objects,tests/fuzz/driver.c) $(LIBRARY)
	$(call link,-fsanitize=fuzzer)

$(DAMAGE): $(call objects,tests/torture/damage.c)
	$(call link)

WRAPPERS = $(shell sed -n 's/^WRAP.[^,]*, \([a-z0-9]*\),.*/-Wl,--wrap=\1/p' tests/torture/faults.c)

$(FAULTY): $(BUILD)/faulty/%: $$(call command,$$*) $(call objects,tests/torture/faults.c) $(LIBRARY)
	$(call link,$(WRAPPERS))

# A peer is the same in every build, so CFLAGS does not apply.
$(PEERS): $(BUILD)/tests/%: tests/bench/%.c $(wildcard tests/bench/*.h)
	@mkdir -p $(@D)
	$(CC) $(C_RULES) $(ORACLE_FLAGS) -O2 $< $(ORACLE_LIBS) -o $@

# Installing. The commands hold the static library, so they run wherever they are put.

NAMES = $(notdir $(COMMANDS)) $(MPI_NAMES)
BASH_COMPLETIONS = $(DATADIR)/bash-completion/completions
ZSH_COMPLETIONS  = $(DATADIR)/zsh/site-functions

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

copy   = install -D -m $(1) $(2) "$(DESTDIR)$(3)"
remove = rm -f "$(DESTDIR)$(3)"
MPI_LINKS = $(foreach name,$(MPI_NAMES),"$(DESTDIR)$(BINDIR)/$(name)")
LINKS  = "$(DESTDIR)$(LIBDIR)/$(SONAME)" "$(DESTDIR)$(LIBDIR)/libtracekit.so"
PKG_CONFIG_FILE = $(LIBDIR)/pkgconfig/tracekit.pc

$(BUILD)/completion.%: cmd/cli/completion.% $(CMD_SOURCES) $(MPI_SOURCES)
	@mkdir -p $(@D)
	sed 's/@COMMANDS@/$(NAMES)/' $< >$@

install: all
	$(call installed,copy)
	for link in $(LINKS); do ln -sf $(notdir $(DYNAMIC)) "$$link"; done
	for link in $(MPI_LINKS); do ln -sf tracekit-mpi "$$link"; done
	printf '%s\n' 'prefix=$(PREFIX)' 'libdir=$(LIBDIR)' 'includedir=$(INCLUDEDIR)' '' \
	    'Name: tracekit' 'Description: Read, filter and write the event traces of parallel programs' \
	    'Version: $(VERSION)' 'Cflags: -I"$${includedir}"' 'Libs: -L"$${libdir}" -ltracekit' \
	    'Libs.private: $(LIBS)' | $(call copy,644,/dev/stdin,$(PKG_CONFIG_FILE))

uninstall:
	$(call installed,remove)
	rm -f $(LINKS) $(MPI_LINKS) "$(DESTDIR)$(PKG_CONFIG_FILE)"

dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/tracekit-$(VERSION).tar.gz --transform 's,^,tracekit-$(VERSION)/,S' \
	    --sort=name --owner=0 --group=0 --mode=go=u,go-w --exclude=__pycache__ \
	    Makefile README.md CHANGELOG.md LICENSE lib cmd formats man tests .ci .clang-format .clang-tidy .gitignore

# Lint: a stamp for each file that passed

STAMP = @mkdir -p $(@D) && touch $@

$(BUILD)/lint/%.c.ok: %.c .clang-format .clang-tidy | $(EMBEDDED)
	@mkdir -p $(@D)
	@echo lint $<
	@clang-format --dry-run -Werror $<
	@gcc $(C_RULES) -O2 -Werror -MMD -MP -MT $@ -MF $(@:.ok=.d) -S $< -o /dev/null
	@clang $(C_RULES) -Werror -fsyntax-only $<
	@clang-tidy --quiet $< -- $(C_RULES) -fno-caret-diagnostics
	$(STAMP)

$(patsubst %,$(BUILD)/lint/%.ok,$(HEADERS) $(JAVASCRIPT)): $(BUILD)/lint/%.ok: % .clang-format
	@clang-format --dry-run -Werror $<
	$(STAMP)

# The scripts of a page share one scope.
$(BUILD)/lint/%/types.ok: $$(wildcard %/*.js)
	@echo lint $*
	@build/devtools/node_modules/.bin/tsc --allowJs --checkJs --noEmit --strict --target es2022 \
	    --lib es2022,dom,dom.iterable $^
	$(STAMP)

$(SCRIPTS:%=$(BUILD)/lint/%.ok): $(BUILD)/lint/%.ok: % $(filter %.bash,$(SCRIPTS))
	@echo lint $<
	@shellcheck --external-sources $(if $(filter %.bench,$<),--shell=bash) $<
	$(STAMP)

# mandoc looks for the pages that one refers to in its working directory.
$(BUILD)/lint/man/%.ok: man/%
	@echo lint $<
	@cd man && mandoc -T lint -W style $*
	$(STAMP)

-include $(SOURCES:%.c=$(BUILD)/obj/%.d) $(SOURCES:%=$(BUILD)/lint/%.d)
