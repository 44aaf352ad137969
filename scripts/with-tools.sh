#!/bin/sh
# Sets up whatever a bare clone lacks, builds dist/, and runs a command with the tools on PATH.
# --services also gets redis-server, minio and otel-tui, for the tests that need them.
set -eu

# With a trap the shell waits for an interrupted installer, whose clean-up would wreck the next run's work.
trap 'exit 130' INT
trap 'exit 143' TERM

root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
tools=$root/.tools

say() { echo "$*" >&2; }
has() { command -v "$1" >/dev/null 2>&1; }

# Node 23 is newer than 22.19 by its number only.
node_will_do() {
  has node && node -e '
    const [major, minor] = process.versions.node.split(".").map(Number);
    process.exit(major >= 24 || (major === 22 && minor >= 19) ? 0 : 1)'
}

# provide NAME INSTALLER PACKAGE: fills .tools/NAME, unless that was done before. A conda folder
# can't be moved into place, so a mark written last tells a whole one from an interrupted one.
provide() {
  [ -f "$tools/$1/.complete" ] && return
  rm -rf "${tools:?}/$1" && mkdir -p "$tools" &&
    "$2" "$tools/$1" "$3" </dev/null >"$tools/$1.log" &&
    touch "$tools/$1/.complete"
}

from_conda() {
  has micromamba && say "Getting $2 from conda-forge..." &&
    micromamba create -y -p "$1" --override-channels -c conda-forge "$2" 2>&1
}

from_npm() {
  say "Getting $2 from npm..." &&
    npm install --prefix "$1" --no-audit --no-fund "$2" 2>&1 &&
    ln -s node_modules/node/bin "$1/bin" && "$1/bin/node" --version
}

services=false
if [ "${1-}" = --services ]; then services=true && shift; fi
if [ $# -eq 0 ]; then say "Usage: sh scripts/with-tools.sh [--services] COMMAND..." && exit 2; fi

if ! node_will_do; then
  if ! provide node from_conda nodejs=24 && ! provide node from_npm node@24; then
    say "Could not get Node 24 (see .tools/node.log). Install Node 22.19 or later and try again."
    exit 1
  fi
  PATH=$tools/node/bin:$PATH
fi

if $services; then
  missing=
  has redis-server || provide redis from_conda redis-server || missing="redis-server"
  has minio || provide minio from_conda minio-server || missing="${missing:+$missing or }minio"
  has otel-tui || provide otel from_conda otel-tui || missing="${missing:+$missing or }otel-tui"
  [ -z "$missing" ] || say "No $missing on PATH or from conda-forge (with micromamba): some tests will be skipped."
  for name in redis minio otel; do
    if [ -f "$tools/$name/.complete" ]; then PATH=$PATH:$tools/$name/bin; fi
  done
fi

# npm writes this file last. No dependency needs its install script, and ours would build a second time.
installed=$root/node_modules/.package-lock.json
if [ ! -f "$installed" ] || [ -n "$(find "$root/package-lock.json" -newer "$installed")" ]; then
  say "Installing packages..."
  (cd "$root" && npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error) </dev/null >&2
fi

export PATH="$root/node_modules/.bin:$PATH"
tsc -p "$root/tsconfig.build.json" >&2
exec "$@"
