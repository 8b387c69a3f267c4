#!/usr/bin/env bash
# deps.sh GOAL...: installs the Debian packages that these goals of make need and the system lacks.
set -euo pipefail

build=(gcc libc6-dev libarchive-dev libzstd-dev zlib1g-dev libyajl-dev libsqlite3-dev
    libmicrohttpd-dev)
mpi=(libopenmpi-dev openmpi-bin iproute2)
oracles=(pkg-config libopen-trace-format2-dev libopen-trace-format-dev otf2-tools otf-trace)
tools=(time zstd xz-utils)

# A Node.js from elsewhere conflicts with Debian's npm.
node=()
command -v npm >/dev/null || node=(npm)

packages_for() {
    case $1 in
    build) echo "${build[@]}" ;;
    test | torture | races)
        echo "${oracles[@]}" "${tools[@]}" "${mpi[@]}" "${node[@]}" bats python3-otf2 strace unzip zip
        echo chromium curl g++ jq libdevel-nytprof-perl libxml2-utils locales mandoc pajeng
        echo acl bsdextrautils bzip2 libarchive-tools lz4
        echo protobuf-compiler sqlite3
        echo python3-pandas vite zsh
        echo firefox-esr
        ;;
    lint) echo "${oracles[@]}" "${mpi[@]}" "${node[@]}" clang clang-format clang-tidy mandoc shellcheck ;;
    fuzz) echo clang libclang-rt-dev python3 sqlite3 ;;
    bench) echo "${oracles[@]}" "${tools[@]}" "${mpi[@]}" curl jq sqlite3 strace ;;
    esac
}

installed() {
    dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -x installed >/dev/null
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

mapfile -t wanted < <(for goal; do packages_for "$goal"; done | tr ' ' '\n' | sort -u)

if ! command -v apt-get >/dev/null; then
    echo "This system has no apt-get. Make sure that it has what these Debian packages hold:" >&2
    printf '  %s\n' "${wanted[@]}" >&2
    exit 0
fi

missing=()
for package in "${wanted[@]}"; do
    installed "$package" || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

if [ "$(id -u)" -ne 0 ] && ! command -v sudo >/dev/null; then
    echo "There is no sudo. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
fi
echo "Installing ${missing[*]}"
# One stale source fails the update, and the others may still have all that is missing.
as_root apt-get update -qq || true
as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}"
