# Finding the libraries. pkg-config knows those under a prefix, and the compiler those of the system.

MPICC      ?= mpicc
PKG_CONFIG ?= pkg-config
# For its demangler. By this name it needs no C++ compiler.
CXX_RUNTIME ?= -l:libstdc++.so.6

# Each has its name for pkg-config, its header, its packages at Debian and conda-forge, and its use.
NEEDED     = ARCHIVE ZSTD ZLIB
ARCHIVE    = libarchive    archive.h         libarchive-dev    libarchive
ZSTD       = libzstd       zstd.h            libzstd-dev       zstd
ZLIB       = zlib          zlib.h            zlib1g-dev        zlib
OPTIONAL   = YAJL SQLITE MICROHTTPD
YAJL       = yajl          yajl/yajl_parse.h libyajl-dev       yajl          reading Chrome JSON
SQLITE     = sqlite3       sqlite3.h         libsqlite3-dev    libsqlite     reading Nsight Systems
MICROHTTPD = libmicrohttpd microhttpd.h      libmicrohttpd-dev libmicrohttpd the server of tview
MPI        = -             -                 libopenmpi-dev    openmpi       the -mpi commands

# What the user chose and what was found. Each file keeps its date while its contents stay, so that
# only a change rebuilds.
CHOSEN = $(BUILD)/chosen.mk
FOUND  = $(BUILD)/found.mk
keep   = mkdir -p $(BUILD); text=$$(printf '%s\n' $(2)); echo "$$text" | cmp -s - $(1) || echo "$$text" >$(1)

# `make deps GOAL` installs what GOAL needs before anything else runs, also under -j.
DEPS = $(filter deps,$(MAKECMDGOALS))

ifneq ($(filter-out help clean dist,$(or $(MAKECMDGOALS),all)),)
-include $(CHOSEN)
include $(FOUND)
endif

SETTINGS = PKG_CONFIG_PATH $(addprefix WITH_,$(OPTIONAL) MPI)
ask      = $(shell for name in $(foreach part,$(2),$(firstword $($(part)))); do \
               PKG_CONFIG_PATH='$(PKG_CONFIG_PATH)' $(PKG_CONFIG) $(1) $$name 2>/dev/null; done)
unique   = $(if $(1),$(firstword $(1)) $(call unique,$(filter-out $(firstword $(1)),$(1))))
works    = $(shell $(1) >/dev/null 2>&1 && echo 1 || echo 0)

# yajl names its own folder, which its headers do not expect.
headers = $(patsubst -I%,-isystem%,$(filter-out -I/usr/include,$(call unique,$(patsubst \
              %/yajl,%,$(call ask,--cflags-only-I,$(1))))))

has = $(or $(filter 0 1,$(WITH_$(1))),$(call works,$(if $(filter MPI,$(1)),$(MPICC) -show,$(CC) \
          $(call headers,$(1)) $(CPPFLAGS) $(CFLAGS) -E -include $(word 2,$($(1))) -x c /dev/null)))

packages = The package is $(word 3,$($(1))) at Debian, and $(word 4,$($(1))) at conda-forge.

check_setting = $(if $(filter-out 0 1 auto,$(WITH_$(1))),$(error WITH_$(1) must be 0, 1 or auto))

# $(call findings,PARTS): the lines for the parts that are there.
findings = 'PARTS = $(strip $(1))' \
           'HEADER_FOLDERS = $(strip $(call headers,$(filter-out MPI,$(1))))' \
           'LIBRARY_FOLDERS = $(strip $(call unique,$(call ask,--libs-only-L,$(filter-out MPI,$(1)))))'

$(FOUND): FORCE | $(DEPS)
	@$(foreach part,$(OPTIONAL) MPI,$(call check_setting,$(part)))
	@$(call keep,$(CHOSEN),$(foreach name,$(SETTINGS),$(if $($(name)),'$(name) ?= $($(name))')))
	@$(call keep,$@,$(call findings,$(foreach part,$(NEEDED) $(OPTIONAL) MPI,$(if \
	    $(filter 1,$(call has,$(part))),$(part)))))

# A missing library is named before the compiler comes upon its header.
MISSING = $(filter-out $(PARTS),$(NEEDED))
$(BUILD)/libraries.ok: $(FOUND)
	@$(foreach part,$(MISSING),echo '$(firstword $($(part))) is missing. $(call packages,$(part))' >&2;) \
	$(if $(MISSING),echo 'For libraries under a prefix DIR: make PKG_CONFIG_PATH=DIR/lib/pkgconfig' >&2; false,touch $@)

with = $(if $(filter $(1),$(PARTS)),$(2))

LIBRARY_RULES = $(HEADER_FOLDERS) $(foreach part,$(OPTIONAL),-DTRK_WITH_$(part)=$(or $(call with,$(part),1),0))

# With the run path, the programs find those folders without LD_LIBRARY_PATH.
LIBS = $(LIBRARY_FOLDERS) $(LIBRARY_FOLDERS:-L%=-Wl,-rpath,%) -larchive $(call with,YAJL,-lyajl) \
       $(call with,SQLITE,-lsqlite3) -lzstd -lz $(CXX_RUNTIME) -lm -pthread
SERVER_LIBS = $(call with,MICROHTTPD,-lmicrohttpd)

# What the wrapper of Open MPI or MPICH adds to the compiler.
MPI_FLAGS   = $(wordlist 2,999,$(shell $(MPICC) -show))
MPI_HEADERS = $(patsubst -I%,-isystem %,$(filter -I%,$(MPI_FLAGS)))

# Commands that follow an echo.
LEFT_OUT = $(foreach part,$(filter-out $(PARTS),$(OPTIONAL) MPI),; echo 'Left out: $(wordlist \
               5,9,$($(part))).' '$(if $(filter 0,$(WITH_$(part))),WITH_$(part)=auto would look for \
               its library again.,$(call packages,$(part)))')
