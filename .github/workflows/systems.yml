# The tests on real Windows and macOS; `.ci/run` covers Linux. Checked with actionlint, not yet run.
name: Windows and macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: pip install -e ".[test]"
      - run: pytest -n auto
      - run: pip install -e ".[torch]"
      - name: Load PyTorch and FAISS into one process
        run: pytest tests/encoders/test_torch.py tests/ranking/test_candidate_index.py
