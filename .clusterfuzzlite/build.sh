#!/usr/bin/env bash
# Builds the fuzz targets for ClusterFuzzLite, each with its starting corpus.
set -euo pipefail

cargo fuzz build -O --no-trace-compares
cp target/x86_64-unknown-linux-gnu/release/{differential,mutants,source,kernels} "$OUT/"
zip -jq "$OUT/mutants_seed_corpus.zip" seeds/loops/*.aup seeds/cases/*.aup
for name in differential source kernels; do
  zip -jq "$OUT/${name}_seed_corpus.zip" "seeds/corpus/$name"/*
done
zip -jq "$OUT/source_seed_corpus.zip" seeds/cases/*.aup
cp seeds/source.dict "$OUT/"
