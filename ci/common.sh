# shellcheck shell=bash
# What every script here starts with. They all run from the repository's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

target=${CARGO_TARGET_DIR:-$PWD/target}
host=$(rustc -vV | sed -n 's/^host: //p')
export target host

step() { printf '\n== %s (at %d s)\n' "$*" "$SECONDS" >&2; }

# need PROGRAM HOW: stops unless PROGRAM is installed.
need() {
  command -v "$1" >/dev/null || {
    echo "error: $1 is not installed: $2" >&2
    exit 2
  }
}

has_nightly() { rustup toolchain list 2>/dev/null | grep '^nightly' >/dev/null; }

lockstep() { cargo run --release --locked --quiet -- "$@"; }

# `lockstep check`, leaving its results in findings/ and on the page of a GitHub job.
check() {
  local status=0
  # A build that fails would leave those of an earlier run.
  rm -f findings/junit.xml findings/summary.md
  lockstep check --junit findings/junit.xml --markdown findings/summary.md "$@" || status=$?
  if [[ -n ${GITHUB_STEP_SUMMARY:-} && -f findings/summary.md ]]; then
    cat findings/summary.md >>"$GITHUB_STEP_SUMMARY"
  fi
  return "$status"
}
