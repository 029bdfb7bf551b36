#!/usr/bin/env bash
# An outside engine for `lockstep check --engine`. It shows the protocol:
#
#   1. The last argument is the path of a case: a program, then `#> limit` and `#> send` lines.
#   2. For each `#> send`, in order, print one line of JSON with every state and view:
#        {"event":"roll","fault":null,"work":600,"state":{"draws":600},"views":{"busiest":309}}
#      Numbers must read back to the same bits, so negative zero is -0.0.
#   3. Exit with status 0. A fault is a result like any other.
#
# `lockstep run` stands in here for your own interpreter. With --broken it misreads `<=` as `<`:
#
#   lockstep check --seed 1 --cases 100 --engine 'fuzz/harness/examples/engine.sh --broken'
set -euo pipefail

misreading=''
if [[ $1 == --broken ]]; then
  misreading='s/<=/</g'
  shift
fi
sed "$misreading" "$1" | "${LOCKSTEP:-lockstep}" run --json --way rounds /dev/stdin
