# Builds the abi3 wheel on each platform's own hardware, and tests it there. It publishes nothing.
name: wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, manylinux: "2_28" }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, manylinux: "2_28" }
          - { target: aarch64-apple-darwin, runner: macos-15, manylinux: "off" }
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: ${{ matrix.manylinux }}
          args: --release --locked --manifest-path crates/pcr-python/Cargo.toml --out dist
      - name: Check that numpy is all it needs
        run: |
          python -m pip install dist/*.whl
          pcr demo
      - name: Test it
        working-directory: crates/pcr-python
        run: |
          python -m pip install -r requirements.txt
          python -m pytest --quiet
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.target }}
          path: dist
          if-no-files-found: error
