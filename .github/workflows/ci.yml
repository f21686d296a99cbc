# NOT YET RUN: the project has no GitHub repository. Only actionlint has checked this file.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: mamba-org/setup-micromamba@v2
      - name: Allow the user namespaces that Codex's sandbox needs, and Ubuntu's AppArmor denies
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: bash .ci/run

  # Skips are allowed here: macOS has no strace.
  macos:
    runs-on: macos-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/install-programs
      - run: python3 scripts/test.py --all

  # Most tests put shell scripts on PATH, so Windows gets those listed for it, and one real install.
  windows:
    runs-on: windows-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python scripts/test.py --all "@tests/windows.txt"
      - run: npm install --global @anthropic-ai/claude-code @openai/codex @google/gemini-cli
      - name: Install with Windows PowerShell 5.1
        run: powershell -ExecutionPolicy Bypass -File scripts/install.ps1
      - name: Upgrade with PowerShell 7, and configure the agents
        env:
          TOKENMAX_AUTO_INSTALL_ALL: "1"
        run: pwsh -File scripts/install.ps1
      - name: Check, then uninstall
        shell: bash
        run: |
          PATH=$HOME/.local/bin:$(cygpath "${PIPX_BIN_DIR:-.}"):$PATH
          tokenmax doctor
          tokenmax status --check
          grep tokenmax:start ~/.claude/CLAUDE.md
          grep tokenmax:start ~/.codex/AGENTS.md
          grep tokenmax:start ~/.gemini/GEMINI.md
          tokenmax uninstall all --yes
          test ! -e ~/.codex/AGENTS.md
