name: Test

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

# A new push to a pull request makes its earlier run pointless.
concurrency:
  group: ${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  quick:
    name: make test
    if: github.event_name == 'push' || github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/set-up
      - run: make test

  nightly:
    name: make ${{ matrix.target }}
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 330
    strategy:
      fail-fast: false
      matrix:
        target: [test-full, test-faults SEEDS=1-200, fuzz]
    steps:
      - uses: actions/checkout@v5
        with:
          # test-full builds the last release from the git history.
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/set-up
      - if: matrix.target == 'test-full'
        run: sudo apt-get update -q && sudo apt-get install -qy qemu-system-x86 mmdebstrap debian-archive-keyring
      - run: make ${{ matrix.target }}
