name: gate

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  # Each new clippy has new lints, so the toolchain is raised by a commit that also heeds them.
  # The nightly workflow builds and runs with the latest stable.
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  gate:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - name: Install the pinned toolchain
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - name: Install nightly, for AddressSanitizer
        run: rustup toolchain install nightly --profile minimal
      - uses: Swatinem/rust-cache@v2
      - run: .ci/run
      - uses: actions/upload-artifact@v6
        if: failure() || cancelled()
        with:
          name: findings-${{ matrix.runner }}
          path: findings/
          if-no-files-found: ignore
