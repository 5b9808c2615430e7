#!/bin/sh
# Installs whichever of the named groups' packages a Debian or Ubuntu machine lacks.
# Usage: debian-packages.sh [window] [tests] [installer] [wine]  |  debian-packages.sh venv PYTHON
set -eu
command -v apt-get >/dev/null || exit 0

wanted=""
case " $* " in *" venv "*)
    "$2" -c "import ensurepip" 2>/dev/null || wanted="python3-venv" ;;
esac
case " $* " in *" window "*)
    wanted="$wanted xvfb xauth libgl1 libegl1 libgl1-mesa-dri libglx-mesa0 libdbus-1-3
        libfontconfig1 fonts-dejavu-core libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4
        libxcb-image0 libxcb-keysyms1 libxcb-randr0 libxcb-render-util0 libxcb-shape0
        libxcb-xinerama0 libxcb-xfixes0 libglib2.0-bin" ;;
esac
case " $* " in *" tests "*)
    wanted="$wanted xdotool x11-xkb-utils"
    ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || wanted="$wanted postgresql"
    command -v chromium >/dev/null || wanted="$wanted chromium" ;;
esac
case " $* " in *" installer "*)
    wanted="$wanted nsis" ;;
esac
case " $* " in *" wine "*)
    wanted="$wanted mmdebstrap debian-archive-keyring bubblewrap xdotool" ;;
esac

missing=""
for package in $wanted; do
    dpkg-query -W -f='${Status}' "$package" 2>/dev/null | grep -q "ok installed" ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0

as_root=""
[ "$(id -u)" = 0 ] || as_root=sudo
echo "Installing:$missing"
$as_root apt-get update -qq
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
