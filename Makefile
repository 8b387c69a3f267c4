# GNU make. `make help` lists the targets and settings. Everything that is built goes to $(BUILD).

BUILD  ?= build
CFLAGS ?= -O2 -g

VERSION := $(shell sed -n 's/^.define TRK_VERSION "\(.*\)"/\1/p' lib/tracekit.h)
# The number changes only if programs that were linked before would break.
SONAME   = libtracekit.so.0

.PHONY: all clean help FORCE
.DEFAULT_GOAL = all
.SECONDEXPANSION:
.SECONDARY:
.DELETE_ON_ERROR:

include lib/libraries.mk

WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
           -Wmissing-prototypes -Wformat=2 -Wundef -Wvla
# Without errno, llrint is one instruction in the clock correction of each event.
REQUIRED = -std=c11 -I. -D_XOPEN_SOURCE=700 -D_FILE_OFFSET_BITS=64 -pthread -fno-math-errno \
           -fPIC -fvisibility=hidden
C_RULES  = $(REQUIRED) $(LIBRARY_RULES) -I$(BUILD)/embedded $(WARNINGS) $(CPPFLAGS)

LIB_SOURCES = $(sort $(wildcard lib/*.c lib/*/*.c lib/*/*/*.c formats/*.c formats/*/*.c))
CLI_SOURCES = $(sort $(wildcard cmd/cli/*.c))
CMD_SOURCES = $(sort $(wildcard cmd/*.c))
MPI_SOURCES = $(sort $(wildcard cmd/mpi/*.c))
SOURCES     = $(LIB_SOURCES) $(sort $(wildcard cmd/*.c cmd/*/*.c tests/*/*.c))
ASSETS      = $(wildcard cmd/*/*.html cmd/*/*.css cmd/*/*.js)
MANUALS     = $(wildcard man/*.[1-8])

objects      = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
LIBRARY      = $(BUILD)/libtracekit.a
DYNAMIC      = $(BUILD)/libtracekit.so.$(VERSION)
EMBEDDED     = $(ASSETS:%=$(BUILD)/embedded/%.inc)
COMMANDS     = $(CMD_SOURCES:cmd/%.c=$(BUILD)/bin/%)
MPI_COMMANDS = $(if $(MPI_SOURCES),tconv tfilter tcheck tinfo tanalyze tindex tview)
MPI_NAMES    = $(MPI_COMMANDS:%=%-mpi)
MPI_PROGRAM  = $(if $(MPI_SOURCES),$(call with,MPI,$(BUILD)/libexec/tracekit-mpi))
PARALLEL     = $(call with,MPI,$(MPI_NAMES:%=$(BUILD)/bin/%))
NAMES        = $(notdir $(COMMANDS)) $(MPI_NAMES)

# `make -s` prints nothing, `make` a line for each file, and `make V=1` the commands.
SILENT := $(findstring s,$(firstword -$(MAKEFLAGS)))
QUIET  := $(if $(filter 1,$(V)),,@)

# $(call step,VERB[,NAME]) goes before the command that makes a target.
define step
@mkdir -p $(@D) $(if $(SILENT),,$(if $(QUIET),&& printf '  %-7s%s\n' $(1) $(or $(2),$@)))
$(QUIET)
endef

all: $(COMMANDS) $(PARALLEL) $(DYNAMIC) $(BUILD)/completion.bash $(BUILD)/completion.zsh
	@$(if $(SILENT),,echo 'The commands are in $(BUILD)/bin.' $(LEFT_OUT))

clean:
	rm -rf $(BUILD)

define HELP
Targets:
  all          the commands, in $(BUILD)/bin, and the library (the default)
  install      copy them and the manual to PREFIX; uninstall removes them
  demo         cut the bundled trace
  deps         install the Debian packages of the other targets, as in: make deps test
  test         run the tests; ONLY='TOPIC...' chooses some, also for the next three
  bench        measure speed and memory beside the official libraries
  torture      run the commands on damaged inputs and failing disks
  fuzz         run libFuzzer on the readers
  races        run the threaded tests under ThreadSanitizer
  lint         run the formatter, the linters and the type checks
  dist         write a tarball of the sources to $(BUILD)
  clean        remove $(BUILD)

Settings:
  PREFIX=DIR, DESTDIR=DIR    where to install (default: /usr/local)
  PKG_CONFIG_PATH=DIR:DIR    where the .pc files of the libraries are
  WITH_YAJL, WITH_SQLITE, WITH_MICROHTTPD, WITH_MPI
                             0 leaves a part out, 1 demands it, auto looks for it
  V=1                        print the commands
  CC, CFLAGS, CPPFLAGS, LDFLAGS, MPICC, BUILD

$(BUILD) remembers PKG_CONFIG_PATH and the WITH_ settings.
endef

help:
	@:$(info $(HELP))

link = $(call step,LINK) $(CC) $(CFLAGS) $(LDFLAGS) $^ $(1) $(LIBS) $(LDLIBS) -o $@

$(BUILD)/obj/cmd/mpi/%.o: C_RULES += $(MPI_HEADERS)
$(BUILD)/bin/tview $(BUILD)/libexec/tracekit-mpi: LIBS += $(SERVER_LIBS)

# A file of a page becomes the bytes of an initialiser, each with a comma after it.
$(BUILD)/embedded/%.inc: % Makefile
	$(call step,EMBED,$<) od -An -v -to1 $< | sed "s/ \([0-7]*\)/'\\\\\1',/g" >$@

$(BUILD)/obj/%.o: %.c $(BUILD)/libraries.ok | $(EMBEDDED)
	$(call step,CC,$<) $(CC) $(C_RULES) $(CFLAGS) -MMD -MP -c $< -o $@

$(LIBRARY): $(call objects,$(LIB_SOURCES))
	$(call step,AR) rm -f $@ && $(AR) qcs $@ $^

$(DYNAMIC): $(call objects,$(LIB_SOURCES))
	$(call link,-shared -Xlinker -soname=$(SONAME))

# A command is its main, its own folder, and what all commands share.
command = $(call objects,cmd/$(1).c $(sort $(wildcard cmd/$(1)/*.c)) $(CLI_SOURCES))

$(COMMANDS): $(BUILD)/bin/%: $$(call command,$$*) $(LIBRARY)
	$(call link)

# The -mpi names are links to one program, in which the main of each command has another name.
$(BUILD)/obj/mains/%.o: cmd/%.c cmd/mpi/program.h $(BUILD)/obj/cmd/%.o
	$(call step,CC,'$< for MPI') $(CC) $(C_RULES) $(CFLAGS) -include cmd/mpi/program.h \
	    -Dmain=$*_main -c $< -o $@

ALL_IN_ONE = $(MPI_COMMANDS:%=$(BUILD)/obj/mains/%.o) $(call objects,cmd/mpi/program.c \
             $(sort $(wildcard $(MPI_COMMANDS:%=cmd/%/*.c))) $(CLI_SOURCES))

$(BUILD)/libexec/tracekit-mpi: $(ALL_IN_ONE) $(call objects,cmd/mpi/world.c) $(LIBRARY)
	$(call link,$(MPI_FLAGS))

$(PARALLEL): $(MPI_PROGRAM)
	$(call step,LN) ln -sf ../libexec/$(<F) $@

$(BUILD)/completion.%: cmd/cli/completion.% $(CMD_SOURCES) $(MPI_SOURCES)
	$(call step,SED) sed 's/@COMMANDS@/$(NAMES)/' $< >$@

include cmd/install.mk tests/tests.mk tests/lint.mk
-include $(SOURCES:%.c=$(BUILD)/obj/%.d)
