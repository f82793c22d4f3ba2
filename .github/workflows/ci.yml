# This workflow has never been run on GitHub. Only actionlint has checked it, in `.ci/run workflow`.
# No test has run on Windows or macOS yet either, so their first run may find faults.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # .ci/run installs Debian's packages, as root. --init reaps the servers that tests kill.
    container:
      image: golang:1.27-bookworm
      options: --init
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # the newcomer stage installs from a clone, which must not be shallow
      - name: Let git use a checkout that another user owns
        run: git config --global --add safe.directory '*'
      - uses: actions/setup-node@v7
        with:
          node-version-file: .node-version
      - run: .ci/run

  short:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - name: Keep line ends as they are committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version: "1.27"
          cache-dependency-path: "**/go.sum"
      - run: go test -short work
