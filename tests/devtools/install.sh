#!/usr/bin/env bash
# Installs the locked npm packages into build/devtools, for every build, unless they are there.
set -euo pipefail
cd "$(dirname "$0")"
target=../../build/devtools

if ! command -v npm >/dev/null; then
    echo "There is no npm, so the tests that need a browser or its trace engine will be skipped." >&2
elif ! cmp -s package-lock.json "$target/package-lock.json" ||
    [ ! -f "$target/node_modules/.package-lock.json" ]; then
    echo "Installing the npm packages of the tests"
    mkdir -p "$target"
    cp package.json package-lock.json "$target"
    npm ci --prefix "$target" --ignore-scripts --no-audit --no-fund --loglevel=error
fi
