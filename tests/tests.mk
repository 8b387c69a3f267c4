# The tests, the benchmarks and their programs. README.md beside this file describes them.

SHARED ?= ../shared
JOBS   ?= $(shell getconf _NPROCESSORS_ONLN)

DEPS_FOR   = $(or $(filter-out deps,$(MAKECMDGOALS)),test)
PLACES     = BUILD='$(abspath $(BUILD))' SHARED='$(abspath $(SHARED))'
FUZZ_FLAGS = -O1 -g -fsanitize=fuzzer-no-link,address,undefined

# libotf2 and libotf judge tests and are the peers in benchmarks. Only those recipes expand these.
ORACLE_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags otf2; otfconfig --includes))
ORACLE_LIBS  = $(shell pkg-config --libs otf2; otfconfig --libs)

programs = $(patsubst tests/$(1)/%.c,$(BUILD)/$(2)/%,$(sort $(wildcard tests/$(1)/*.c)))
UNITS    = $(call programs,unit,unit)
TOOLS    = $(call programs,tools,tests)
PEERS    = $(call programs,bench,tests)
REPLAY   = $(BUILD)/tests/replay
DAMAGE   = $(BUILD)/tests/damage
FAULTY   = $(CMD_SOURCES:cmd/%.c=$(BUILD)/faulty/%)
FORKING  = $(MPI_COMMANDS:%=$(BUILD)/tests/%-forks)
RACES    = $(BUILD)/races

# These goals use all cores, unless one beside them needs the machine or an order to itself.
ifeq ($(if $(filter test lint demo fuzz torture races,$(MAKECMDGOALS)),$(filter bench clean,$(MAKECMDGOALS)),no),)
MAKEFLAGS += -j$(JOBS)
endif

.PHONY: deps demo test test-programs bench fuzz torture races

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

$(BUILD)/obj/tests/tools/%.o: C_RULES += $(ORACLE_FLAGS)
$(BUILD)/faulty/tview $(BUILD)/tests/forks: LIBS += $(SERVER_LIBS)

$(BUILD)/tests/forks: $(ALL_IN_ONE) $(call objects,tests/cluster/forks.c) $(LIBRARY)
	$(call link)

$(FORKING): $(BUILD)/tests/forks
	$(call step,LN) ln -sf $(<F) $@

$(UNITS): $(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(LIBRARY)
	$(call link)

$(TOOLS): $(BUILD)/tests/%: $(BUILD)/obj/tests/tools/%.o $(LIBRARY)
	$(call link,$(ORACLE_LIBS))

$(REPLAY): $(call objects,tests/fuzz/driver.c tests/fuzz/replay.c) $(LIBRARY)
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
	$(call step,CC,$<) $(CC) $(C_RULES) $(ORACLE_FLAGS) -O2 $< $(ORACLE_LIBS) -o $@
