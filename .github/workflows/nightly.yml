name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  campaign:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        shard: [1, 2, 3, 4]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: Swatinem/rust-cache@v2
      # The run's id is a fresh seed that all its shards share.
      - run: ci/campaign ${{ matrix.shard }}/4 30m ${{ github.run_id }}
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: findings-${{ matrix.runner }}-shard-${{ matrix.shard }}
          path: findings/
          if-no-files-found: ignore

  # One report for each kind of machine, with one entry for each bug.
  report:
    needs: campaign
    if: ${{ !cancelled() }}
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: Swatinem/rust-cache@v2
      - uses: actions/download-artifact@v7
        with:
          pattern: findings-${{ matrix.runner }}-shard-*
          path: findings
          merge-multiple: true
      - run: >-
          cargo run --release --locked -- merge findings/shard-*.json
          --junit findings/junit.xml --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: night-${{ matrix.runner }}
          path: findings/

  coverage:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: Swatinem/rust-cache@v2
      - run: rustup component add llvm-tools && cargo install --locked cargo-llvm-cov
      - run: ci/coverage

  install:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - run: ci/install
