#!/usr/bin/env bash
# Installs the readers of Parquet, which Debian lacks, into build/conda, unless they are there.
set -euo pipefail
cd "$(dirname "$0")/../.."
target=$PWD/build/conda
packages=(python=3.12 pyarrow python-duckdb)

if ! command -v micromamba >/dev/null; then
    echo "There is no micromamba, so the tests that need pyarrow and DuckDB will be skipped." >&2
elif [ "$(cat "$target/packages" 2>/dev/null)" != "${packages[*]}" ]; then
    echo "Installing pyarrow and DuckDB from conda-forge"
    rm -rf "$target"
    micromamba create -q -y -p "$target" -c conda-forge "${packages[@]}" >/dev/null
    echo "${packages[*]}" >"$target/packages"
fi
