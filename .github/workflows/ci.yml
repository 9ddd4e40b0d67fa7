name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        checks: ${{ fromJSON((github.event_name == 'schedule' || github.event_name == 'workflow_dispatch') && '["--all", "--on-request"]' || '["--all"]') }}
    runs-on: ubuntu-latest
    # The interop tests use Debian's packages, and install the rest with pip, npm and micromamba.
    container:
      image: rust:1.95-bookworm
      # One test mounts a small disk of its own, to fill it.
      options: --cap-add SYS_ADMIN --security-opt apparmor=unconfined
    steps:
      - uses: actions/checkout@v4
        with:
          # `dist-check` installs from this repository, and Cargo cannot clone a shallow one.
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
      - run: apt-get update -qq && apt-get install -y -qq python3-pip python3-venv
      - run: rustup component add clippy rustfmt
      # Each week, and by hand, a second job runs what is too slow for every change.
      - run: .ci/run ${{ matrix.checks }}

  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: cargo xtask wheel
      - uses: actions/upload-artifact@v4
        with:
          name: debugcaps-${{ runner.arch }}
          path: target/wheels

  other-platforms:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo test --all-features --package debugcaps --package debugcaps-core --package debugcaps-trace
      - run: cargo build --package debugcaps-cli
      - run: cargo run --release --features tensile-marker
        env:
          HIPSPARSELT_ENABLE_MARKER: 1
          TENSILE_ENABLE_MARKER: 1
