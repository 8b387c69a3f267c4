# `make lint` leaves a stamp for each file that passed.

HEADERS    = $(wildcard lib/*.h $(addsuffix *.h,$(sort $(dir $(SOURCES)))))
JAVASCRIPT = $(wildcard cmd/*/*.js tests/*/*.mjs)
PAGES      = $(patsubst %/,%,$(sort $(dir $(wildcard cmd/*/*.js))))
SCRIPTS    = .ci/run $(wildcard cmd/*/*.sh cmd/*/*.bash tests/*.sh tests/*/*.sh tests/*/*.bash \
                                tests/*/*.bats tests/bench/*.bench)

.PHONY: lint
lint: $(patsubst %,$(BUILD)/lint/%.ok,$(SOURCES) $(HEADERS) $(JAVASCRIPT) $(PAGES:=/types) \
                                      $(SCRIPTS) $(MANUALS))

$(BUILD)/lint/tests/tools/%.c.ok $(BUILD)/lint/tests/bench/%.c.ok: C_RULES += $(ORACLE_FLAGS)
$(BUILD)/lint/tests/examples/%.c.ok: C_RULES += -Ilib
$(BUILD)/lint/cmd/mpi/%.c.ok: C_RULES += $(MPI_HEADERS)

$(BUILD)/lint/%.c.ok: %.c .clang-format .clang-tidy | $(EMBEDDED)
	$(call step,LINT,$<) clang-format --dry-run -Werror $<
	$(QUIET)gcc $(C_RULES) -O2 -Werror -MMD -MP -MT $@ -MF $(@:.ok=.d) -S $< -o /dev/null
	$(QUIET)clang $(C_RULES) -Werror -fsyntax-only $<
	$(QUIET)clang-tidy --quiet $< -- $(C_RULES) -fno-caret-diagnostics
	@touch $@

$(patsubst %,$(BUILD)/lint/%.ok,$(HEADERS) $(JAVASCRIPT)): $(BUILD)/lint/%.ok: % .clang-format
	$(call step,LINT,$<) clang-format --dry-run -Werror $<
	@touch $@

# The scripts of a page share one scope.
$(BUILD)/lint/%/types.ok: $$(wildcard %/*.js)
	$(call step,TSC,$*) build/devtools/node_modules/.bin/tsc --allowJs --checkJs --noEmit --strict \
	    --target es2022 --lib es2022,dom,dom.iterable $^
	@touch $@

$(SCRIPTS:%=$(BUILD)/lint/%.ok): $(BUILD)/lint/%.ok: % $(filter %.bash,$(SCRIPTS))
	$(call step,LINT,$<) shellcheck --external-sources $(if $(filter %.bench,$<),--shell=bash) $<
	@touch $@

# mandoc looks for the pages that one refers to in its working directory.
$(BUILD)/lint/man/%.ok: man/%
	$(call step,LINT,$<) cd man && mandoc -T lint -W style $*
	@touch $@

-include $(SOURCES:%=$(BUILD)/lint/%.d)
