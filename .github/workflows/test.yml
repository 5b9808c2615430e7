# No job here has run on GitHub yet. `make` runs the Linux ones' commands; nothing has run the rest.
name: test

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # Debian, since Ubuntu's Chromium is a snap, which cannot read the tests' temporary files.
    container: python:3.11-bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
      - run: make test-long

  napari:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        napari: ["0.9", "0.10"]
    steps:
      - uses: actions/checkout@v4
      - run: make test-napari NAPARI=${{ matrix.napari }}

  newest-python:
    runs-on: ubuntu-latest
    container: python:3.14-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  windows:
    runs-on: windows-latest
    timeout-minutes: 45
    steps:
      - run: git config --global core.autocrlf false # the fixtures are compared byte for byte
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install ".[pyside,postgres,dicom]" pytest hypothesis
      - run: concord doctor
      - run: python -m pytest -p tests.platforms tests/store tests/formats tests/campaign tests/cli tests/model

  macos:
    runs-on: macos-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install ".[pyside,postgres,dicom]" pytest hypothesis uv
      - run: concord doctor
      - run: python -m pytest -p tests.platforms tests/store tests/formats tests/campaign tests/cli tests/model
      - run: scripts/check-uv-tool.sh uv

  installer:
    if: startsWith(github.ref, 'refs/tags/') || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: make installer
      - run: build/python-3.13/bin/uv build --wheel --out-dir dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/*
          compression-level: 0

  installer-on-windows:
    needs: installer
    runs-on: windows-latest
    timeout-minutes: 30
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - name: Install, upgrade and uninstall
        shell: pwsh
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          $folder = "$env:LOCALAPPDATA\Programs\Concord"
          foreach ($size in "annotator", "full") {
            $setup = Start-Process (Get-Item "Concord-*-$size-setup.exe") /S -Wait -PassThru
            if ($setup.ExitCode) { throw "The $size installer ended with $($setup.ExitCode)." }
            & "$folder\bin\concord.exe" doctor
            & "$folder\bin\concord.exe" demo --no-gui
          }
          Start-Process "$folder\Uninstall.exe" /S -Wait
          if (Test-Path "$folder\python") { throw "The program is still there." }

  release:
    if: startsWith(github.ref, 'refs/tags/')
    needs: [test, napari, newest-python, windows, macos, installer-on-windows]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - run: sha256sum -- * > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" ./* --draft --notes "The installers are not signed."
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
