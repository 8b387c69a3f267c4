# GNU make. Everything that is built goes to $(BUILD).

BUILD  ?= build
CFLAGS ?= -O2 -g

WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
           -Wmissing-prototypes -Wformat=2 -Wundef -Wvla
# Without errno, llrint is one instruction in the clock correction of each event.
REQUIRED = -std=c11 -I. -D_XOPEN_SOURCE=700 -D_FILE_OFFSET_BITS=64 -pthread -fno-math-errno
COMPILE  = $(CC) $(REQUIRED) $(WARNINGS) $(CPPFLAGS) $(CFLAGS)
LIBS     = -lzstd -lz -lm -pthread

LIB_SOURCES = $(sort $(wildcard lib/*.c lib/*/*.c formats/*.c formats/*/*.c))
CLI_SOURCES = $(sort $(wildcard cmd/cli/*.c))
CMD_SOURCES = $(sort $(wildcard cmd/*.c))
SOURCES     = $(LIB_SOURCES) $(CLI_SOURCES) $(CMD_SOURCES)

objects  = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
LIBRARY  = $(BUILD)/libtracekit.a
COMMANDS = $(patsubst cmd/%.c,$(BUILD)/bin/%,$(CMD_SOURCES))

.PHONY: all clean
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

clean:
	rm -rf $(BUILD)

-include $(patsubst %.o,%.d,$(call objects,$(SOURCES)))
