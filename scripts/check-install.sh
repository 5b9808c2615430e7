#!/bin/sh
# Installs the committed project as users do, from a wheel and from a git URL, each in a clean
# environment outside the checkout, and tries it there. Needs a display, or xvfb-run.
# Usage: check-install.sh PYTHON
set -eu
python=$(realpath -s "$(command -v "$1")")
repository=$(git rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export XDG_DATA_HOME="$work/data" XDG_CONFIG_HOME="$work/config"

says_what_to_install() {
    extra=$1
    shift
    if env/bin/concord "$@" 2>said; then return 1; fi
    grep "needs the '$extra' extra" said
}

without_extras() {
    env/bin/concord demo bare --no-gui | grep "Mean kappa"
    env/bin/concord score bare/points.csv | grep "Mean kappa"
    says_what_to_install qt open bare/sample.concord
    says_what_to_install detector detect bare/images/patch_01.jpg --mpp 0.25
    says_what_to_install detector train bare/sample.concord -o model.safetensors
    says_what_to_install postgres init postgresql://127.0.0.1/unused
}

with_extras() {
    env/bin/napari --plugin-info | grep "napari-concord"
    # The demo's window closes itself once it shows a patch with its scores.
    env/bin/python - <<'PYTHON'
from qtpy.QtCore import QTimer
import napari

from napari_concord.cli import main

def run_until_scored():
    from napari_concord.plugin.context import WindowContext
    from napari_concord.plugin.live_scores import LiveScores

    context, timer = WindowContext.of(napari.current_viewer()), QTimer()
    scores = LiveScores.of(context)
    timer.timeout.connect(lambda: scores.board and context.workspace.patch and context.viewer.close())
    timer.start(500)
    run()
    print("The demo showed its scores.")

run, napari.run = napari.run, run_until_scored
main(["demo", "shown"])
PYTHON
    env/bin/concord detect shown/images/patch_01.jpg --mpp 0.25 -o found.csv
    grep -c ",tumor," found.csv
    rm -r env shown found.csv
}

echo "== From a wheel"
git clone --quiet "$repository" source
"$python" -m venv env
env/bin/pip wheel --quiet --no-deps --wheel-dir dist ./source
wheel=$(echo dist/*.whl)
env/bin/pip install --quiet "$wheel"
without_extras
env/bin/pip install --quiet "$wheel[all]"
with_extras

echo "== From a git URL"
"$python" -m venv env
env/bin/pip install --quiet "napari-concord[all] @ git+file://localhost$repository"
with_extras
echo "Both installs work."
