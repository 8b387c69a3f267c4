# GNU make. Everything that is built goes to $(BUILD).

BUILD  ?= build
CFLAGS ?= -O2 -g

WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
           -Wmissing-prototypes -Wformat=2 -Wundef -Wvla
# Without errno, llrint is one instruction in the clock correction of each event.
REQUIRED = -std=c11 -I. -D_XOPEN_SOURCE=700 -D_FILE_OFFSET_BITS=64 -pthread -fno-math-errno
COMPILE  = $(CC) $(REQUIRED) $(WARNINGS) $(CPPFLAGS) $(CFLAGS)
LIBS     = -larchive -lzstd -lz -lm -pthread

LIB_SOURCES = $(sort $(wildcard lib/*.c lib/*/*.c formats/*.c formats/*/*.c))
CLI_SOURCES = $(sort $(wildcard cmd/cli/*.c))
CMD_SOURCES = $(sort $(wildcard cmd/*.c))
TEST_SOURCES = $(sort $(wildcard tests/unit/*.c tests/tools/*.c))
SOURCES     = $(LIB_SOURCES) $(CLI_SOURCES) $(CMD_SOURCES) $(TEST_SOURCES)

objects  = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
LIBRARY  = $(BUILD)/libtracekit.a
COMMANDS = $(patsubst cmd/%.c,$(BUILD)/bin/%,$(CMD_SOURCES))
UNITS    = $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*.c))
TOOLS    = $(patsubst tests/tools/%.c,$(BUILD)/tests/%,$(wildcard tests/tools/*.c))

.PHONY: all clean test-programs
.SECONDARY:
.DELETE_ON_ERROR:

all: $(COMMANDS)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c $< -o $@

$(LIBRARY): $(call objects,$(LIB_SOURCES))
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/bin/%: $(BUILD)/obj/cmd/%.o $(call objects,$(CLI_SOURCES)) $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) $(LDLIBS) -o $@

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) $(LDLIBS) -o $@

$(BUILD)/tests/%: $(BUILD)/obj/tests/tools/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) $(LDLIBS) -o $@

test-programs: all $(UNITS) $(TOOLS)

clean:
	rm -rf $(BUILD)

-include $(patsubst %.o,%.d,$(call objects,$(SOURCES)))
