# GNU make. Everything that is built goes to $(BUILD). tests/README.md describes the targets.

BUILD  ?= build
SHARED ?= ../shared
CFLAGS ?= -O2 -g
JOBS   ?= $(shell getconf _NPROCESSORS_ONLN)

WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
           -Wmissing-prototypes -Wformat=2 -Wundef -Wvla
# Without errno, llrint is one instruction in the clock correction of each event.
REQUIRED = -std=c11 -I. -D_XOPEN_SOURCE=700 -D_FILE_OFFSET_BITS=64 -pthread -fno-math-errno
C_RULES  = $(REQUIRED) $(WARNINGS) $(CPPFLAGS)
LIBS     = -larchive -lyajl -lzstd -lz -lm -pthread

FUZZ_FLAGS = -O1 -g -fsanitize=fuzzer-no-link,address,undefined

# libotf2 and libotf judge tests and are the peers in benchmarks. Only those recipes expand these.
ORACLE_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags otf2; otfconfig --includes))
ORACLE_LIBS  = $(shell pkg-config --libs otf2; otfconfig --libs)

LIB_SOURCES   = $(sort $(wildcard lib/*.c lib/*/*.c formats/*.c formats/*/*.c))
CLI_SOURCES   = $(sort $(wildcard cmd/cli/*.c))
CMD_SOURCES   = $(sort $(wildcard cmd/*.c))
UNIT_SOURCES  = $(sort $(wildcard tests/unit/*.c))
TOOL_SOURCES  = $(sort $(wildcard tests/tools/*.c))
BENCH_SOURCES = $(sort $(wildcard tests/bench/*.c))
FUZZ_SOURCES  = tests/fuzz/driver.c tests/fuzz/replay.c
SOURCES       = $(LIB_SOURCES) $(CLI_SOURCES) $(CMD_SOURCES) $(UNIT_SOURCES) $(TOOL_SOURCES) \
                $(BENCH_SOURCES) $(FUZZ_SOURCES) tests/torture/damage.c tests/torture/faults.c
HEADERS       = $(wildcard $(addsuffix *.h,$(sort $(dir $(SOURCES)))))
SCRIPTS       = .ci/run $(wildcard tests/*.sh tests/*/*.sh tests/*/*.bash tests/*/*.bats \
                                   tests/bench/*.bench)
MANUALS       = $(wildcard man/*.[1-8])

objects  = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
LIBRARY  = $(BUILD)/libtracekit.a
COMMANDS = $(CMD_SOURCES:cmd/%.c=$(BUILD)/bin/%)
UNITS    = $(UNIT_SOURCES:tests/unit/%.c=$(BUILD)/unit/%)
TOOLS    = $(TOOL_SOURCES:tests/tools/%.c=$(BUILD)/tests/%)
PEERS    = $(BENCH_SOURCES:tests/bench/%.c=$(BUILD)/tests/%)
REPLAY   = $(BUILD)/tests/replay
DAMAGE   = $(BUILD)/tests/damage
FAULTY   = $(CMD_SOURCES:cmd/%.c=$(BUILD)/faulty/%)
RACES    = $(BUILD)/races

# `make deps GOAL` installs what GOAL needs before anything else runs, also under -j.
DEPS = $(filter deps,$(MAKECMDGOALS))
DEPS_FOR = $(or $(filter-out deps,$(MAKECMDGOALS)),test)
# These goals use all cores, unless one beside them needs the machine or an order to itself.
ifeq ($(if $(filter test lint demo fuzz torture races,$(MAKECMDGOALS)),$(filter bench clean,$(MAKECMDGOALS)),no),)
MAKEFLAGS += -j$(JOBS)
endif
PLACES = BUILD='$(abspath $(BUILD))' SHARED='$(abspath $(SHARED))'

.PHONY: all clean deps demo test test-programs lint bench fuzz torture races
.SECONDARY:
.DELETE_ON_ERROR:

all: $(COMMANDS)

clean:
	rm -rf $(BUILD)

deps:
	@tests/deps.sh build $(DEPS_FOR)
	@$(if $(filter test,$(DEPS_FOR)),tests/devtools/install.sh)

demo: all
	@$(PLACES) tests/demo.sh

test-programs: all $(UNITS) $(TOOLS) $(PEERS) $(REPLAY) $(DAMAGE) $(FAULTY)

test: test-programs
	@$(PLACES) JOBS=$(JOBS) tests/run.sh $(ONLY)

bench: all $(TOOLS) $(PEERS)
	@$(PLACES) tests/bench/run.sh $(ONLY)

torture: all $(BUILD)/tests/random_trace $(DAMAGE) $(FAULTY)
	@$(PLACES) tests/torture/run.sh $(ONLY)

# Not optimised, because building takes longer than these tests do.
races:
	@$(MAKE) BUILD=$(RACES) CFLAGS='-O0 -g -fsanitize=thread' all $(RACES)/unit/pipeline \
	    $(RACES)/tests/random_trace
	@$(PLACES) BUILD='$(abspath $(RACES))' JOBS=$(JOBS) tests/run.sh pipeline threads

fuzz: all
	@$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_FLAGS)' $(BUILD)/fuzz/fuzzer
	@$(PLACES) tests/fuzz/run.sh $(ONLY)

lint: $(patsubst %,$(BUILD)/lint/%.ok,$(SOURCES) $(HEADERS) $(SCRIPTS) $(MANUALS))

# Building

define link
@mkdir -p $(@D)
$(CC) $(CFLAGS) $(LDFLAGS) $^ $(1) $(LIBS) $(LDLIBS) -o $@
endef

$(BUILD)/obj/tests/tools/%.o $(BUILD)/lint/tests/tools/%.c.ok: C_RULES += $(ORACLE_FLAGS)
$(BUILD)/lint/tests/bench/%.c.ok: C_RULES += $(ORACLE_FLAGS)

$(BUILD)/obj/%.o: %.c | $(DEPS)
	@mkdir -p $(@D)
	$(CC) $(C_RULES) $(CFLAGS) -MMD -MP -c $< -o $@

$(LIBRARY): $(call objects,$(LIB_SOURCES))
	rm -f $@
	$(AR) qcs $@ $^

$(COMMANDS): $(BUILD)/bin/%: $(BUILD)/obj/cmd/%.o $(call objects,$(CLI_SOURCES)) $(LIBRARY)
	$(call link)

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

$(FAULTY): $(BUILD)/faulty/%: $(BUILD)/obj/cmd/%.o \
                              $(call objects,$(CLI_SOURCES) tests/torture/faults.c) $(LIBRARY)
	$(call link,$(WRAPPERS))

# A peer is the same in every build, so CFLAGS does not apply.
$(PEERS): $(BUILD)/tests/%: tests/bench/%.c $(wildcard tests/bench/*.h) | $(DEPS)
	@mkdir -p $(@D)
	$(CC) $(C_RULES) $(ORACLE_FLAGS) -O2 $< $(ORACLE_LIBS) -o $@

# Lint: a stamp for each file that passed

STAMP = @mkdir -p $(@D) && touch $@

$(BUILD)/lint/%.c.ok: %.c .clang-format .clang-tidy | $(DEPS)
	@mkdir -p $(@D)
	@echo lint $<
	@clang-format --dry-run -Werror $<
	@gcc $(C_RULES) -O2 -Werror -MMD -MP -MT $@ -MF $(@:.ok=.d) -S $< -o /dev/null
	@clang $(C_RULES) -Werror -fsyntax-only $<
	@clang-tidy --quiet $< -- $(C_RULES) -fno-caret-diagnostics
	$(STAMP)

$(BUILD)/lint/%.h.ok: %.h .clang-format | $(DEPS)
	@clang-format --dry-run -Werror $<
	$(STAMP)

$(SCRIPTS:%=$(BUILD)/lint/%.ok): $(BUILD)/lint/%.ok: % $(filter %.bash,$(SCRIPTS)) | $(DEPS)
	@echo lint $<
	@shellcheck --external-sources $(if $(filter %.bench,$<),--shell=bash) $<
	$(STAMP)

# mandoc looks for the pages that one refers to in its working directory.
$(BUILD)/lint/man/%.ok: man/% | $(DEPS)
	@echo lint $<
	@cd man && mandoc -T lint -W style $*
	$(STAMP)

-include $(SOURCES:%.c=$(BUILD)/obj/%.d) $(SOURCES:%=$(BUILD)/lint/%.d)
