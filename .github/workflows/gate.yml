name: gate

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  gate:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - name: Install nightly, for AddressSanitizer
        run: rustup toolchain install nightly --profile minimal
      - uses: Swatinem/rust-cache@v2
      - run: .ci/run
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: findings-${{ matrix.runner }}
          path: findings/
          if-no-files-found: ignore
