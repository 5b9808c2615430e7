#!/bin/sh
# Runs the manual's one-line installs on the committed project, from a wheel and from a git URL, and
# tries each. The user's own tools and settings stay as they are. Needs a display, or xvfb-run.
# Usage: check-uv-tool.sh UV
set -eu
uv=$(realpath -s "$(command -v "$1")")
repository=$(git rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH QT_API
export UV_TOOL_DIR="$work/tools" UV_TOOL_BIN_DIR="$work/bin"
export XDG_DATA_HOME="$work/data" XDG_CONFIG_HOME="$work/config" XDG_STATE_HOME="$work/state"

works() {
    bin/concord doctor | grep "^ok .*OpenGL"
    bin/concord demo --no-gui | grep "Mean kappa"
    "$uv" tool uninstall --quiet napari-concord
}

echo "== From a wheel"
git clone --quiet "$repository" source
"$uv" build --quiet --wheel --out-dir . source
"$uv" tool install --quiet --python 3.13 "$(echo napari_concord-*.whl)[qt]"
works

echo "== From a git URL"
"$uv" tool install --quiet --python 3.13 "napari-concord[qt] @ git+file://localhost$repository"
works
echo "Both installs work."
