# On real Windows and macOS, what .ci/run does under Wine or can only type-check.
name: Platforms
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-latest, ring: iocp }
          - { os: macos-latest, ring: threads }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    defaults:
      run:
        shell: bash
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy
      - run: cargo clippy --locked --workspace --all-targets -- -D warnings
      - run: cargo test --locked -p ringmark-engine
      - run: cargo run --locked --quiet --release -p ringmark -- conform
      - run: ci/platform.sh ${{ matrix.ring }} cargo run --locked --quiet --release -p ringmark --
