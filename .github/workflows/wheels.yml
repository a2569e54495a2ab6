name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          # The newest and the oldest. The last is the default.
          python-version: |
            3.x
            3.11
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist
          manylinux: auto
      - name: Use the wheel as a user would
        run: python .ci/check_wheel.py dist
      - name: Test the core
        run: cargo test --release --package haarwolf-core
      - name: Test the installed wheel
        env:
          OPENBLAS_NUM_THREADS: "1"
        run: |
          python -m pip install "$(ls dist/*.whl)[dask,label,onnx,plot,video,dev]"
          python -m pytest --numprocesses auto --dist worksteal
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.runner }}
          path: dist
