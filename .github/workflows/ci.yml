# UNTESTED on GitHub: only actionlint has read it.
name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
concurrency:
  group: ${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: python:3.14-bookworm  # .ci installs Debian's Chromium, Coq and Podman
      # The tests make namespaces and containers, whose storage cannot lie on an overlay.
      options: --privileged --init --shm-size=2g --volume /var/lib/containers
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0  # .ci/installs clones it
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v3  # for nvcc
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: git config --global --add safe.directory '*' && bash .ci/run
