name: tests
on: [push, pull_request]
permissions:
  contents: read
jobs:
  tests:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.15"] # the oldest and the newest in docs/platforms.md
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: tests/run.sh # on the bare lock
      - run: tests/run.sh --only-slow

  lowest-versions:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: pip install uv
      - run: >-
          uv pip install --system --only-binary :all: --resolution lowest-direct
          --requirements pyproject.toml --extra test --extra slurm
      # Old libraries use what their own newer dependencies have deprecated.
      - run: tests/run.sh --slow --numprocesses 2 --dist loadscope -W default::DeprecationWarning

  installed:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: tests/install.sh wheel # every notebook trains, on the smoke profile

  wheels:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: pip install uv
      - run: python scripts/check_lock.py
