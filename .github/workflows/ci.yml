name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # tests/api compares with earlier releases
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.10
          cache: false # root has a cache of its own
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # The tests of the images need root, and so does bubblewrap on Ubuntu.
      - run: sudo env "PATH=$PATH" .ci/run
