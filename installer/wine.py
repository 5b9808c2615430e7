"""A Windows of sorts: Debian 13's Wine in a folder of its own, since Wine 8 cannot start Qt 6."""

import os
import shutil
import subprocess
import sys
from pathlib import Path, PureWindowsPath

from installer.places import BUILD, ROOT, run
from installer.tree import fetch_from_conda

_DEBIAN = Path(os.environ.get("WINE_ROOT", BUILD / "debian"))
_PACKAGES = """
    wine wine64 libgl1 libegl1 libglx-mesa0 libgl1-mesa-dri libxcursor1 libxi6 libxrandr2
    libxrender1 libxfixes3 libxcomposite1 libxinerama1 fonts-dejavu-core fonts-liberation
"""
_PASSED_ON = ("DISPLAY", "XAUTHORITY", "LP_NUM_THREADS")


class Wine:
    """Its programs have no privileges, so the rights on a folder bind them."""

    def __init__(self, home: Path) -> None:
        self.home, self.drive_c = home, home / "prefix" / "drive_c"
        self._settings = {
            "PATH": "/usr/lib/wine:/usr/bin",
            "HOME": str(home),
            "USER": "user",
            "LANG": "C.UTF-8",  # which makes the ANSI code page 1252
            "WINEPREFIX": str(home / "prefix"),
            "WINEDEBUG": "-all",
            # No offer to fetch .NET or a browser, no debugger, and no entries in Linux's menus.
            "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe,winemenubuilder.exe=d;ucrtbase=n,b",
            "OMP_NUM_THREADS": "1",
            "KMP_AFFINITY": "disabled",  # or torch's OpenMP calls a function that Wine lacks
            **{name: os.environ[name] for name in _PASSED_ON if name in os.environ},
        }

    def set_up(self) -> None:
        """A new Windows 10, with nothing installed."""
        if not (_DEBIAN / "usr/lib/wine/wine64").exists():
            _make_debian()
        if self.home.exists():
            run("chmod", "-R", "u+w", self.home)
            shutil.rmtree(self.home)
        self.home.mkdir(parents=True)
        self.run("wineboot", "--init")
        self.stop()
        # Windows' own C runtime, since numpy needs functions that Wine's lacks.
        fetch_from_conda("wine", runtime := BUILD / "ucrt")
        shutil.copyfile(runtime / "ucrtbase.dll", self.drive_c / "windows/system32/ucrtbase.dll")

    def start(self, *command: object, cwd: Path | None = None, **settings: str) -> subprocess.Popen:
        """Its output and errors come through one pipe: Python under Wine cannot write to a file."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        words = [*self._sandbox(cwd), "wine64", *map(str, command)]
        return subprocess.Popen(words, env=self._settings | settings, **pipes)

    def run(self, *command: object, code: int | None = 0, cwd: Path | None = None, **settings: str):
        """The output. An exit code other than `code` ends the test."""
        program = self.start(*command, cwd=cwd, **settings)
        output = program.communicate()[0].decode(errors="replace")
        if code is not None and program.returncode != code:
            sys.exit(f"{output}\nExit code {program.returncode}, not {code}: {command}")
        return output

    def keep_running(self) -> None:
        """Or Windows would start anew for each command, and its services would hold the pipe."""
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        for command in (["wineserver", "--persistent"], ["wine64", "wineboot"]):
            subprocess.run([*self._sandbox(), *command], env=self._settings, check=True, **quiet)

    def stop(self) -> None:
        """End the programs of this Windows, and no other."""
        for flag in ("--kill", "--wait"):
            subprocess.run([*self._sandbox(), "wineserver", flag], env=self._settings, check=False)

    def here(self, path: str | PureWindowsPath) -> Path:
        """Where Linux finds a path on drive C."""
        return self.drive_c.joinpath(*PureWindowsPath(path).parts[1:])

    def _sandbox(self, cwd: Path | None = None) -> list[str]:
        words = ["bwrap", "--bind", _DEBIAN, "/", "--dev", "/dev", "--proc", "/proc"]
        words += ["--ro-bind", "/sys", "/sys", "--bind", "/tmp", "/tmp", "--bind", ROOT, ROOT]
        if (data := ROOT.parent / "shared").exists():
            words += ["--ro-bind", data.resolve(), data.resolve()]
        words += ["--cap-drop", "ALL", "--chdir", cwd or self.home]
        # Each system call is a round trip to Wine's server, which is quickest on the same core.
        return [*map(str, ["taskset", "--cpu-list", max(os.sched_getaffinity(0)), *words])]


def on_drive_z(path: Path) -> PureWindowsPath:
    return PureWindowsPath("Z:", path)


def _make_debian() -> None:
    print("Fetching Debian 13's Wine", flush=True)
    as_root = ["sudo"] * (os.geteuid() != 0)
    options = "--quiet", "--variant=apt", "--dpkgopt=force-unsafe-io"
    run(*as_root, "rm", "-rf", "--one-file-system", draft := _DEBIAN.with_suffix(".unfinished"))
    run(
        *as_root,
        "mmdebstrap",
        *options,
        f"--include={','.join(_PACKAGES.split())}",
        "trixie",
        draft,
    )
    run(*as_root, "chown", f"{os.getuid()}:{os.getgid()}", draft)  # bwrap makes its mount points
    draft.rename(_DEBIAN)
