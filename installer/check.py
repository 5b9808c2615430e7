"""`python -m installer.check [STEP…]` tries the files in dist/ under Wine. It needs a display.

With no step named, it does them all, in order, in a new Windows.
"""

import ast
import json
import re
import shutil
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable
from pathlib import Path, PureWindowsPath

from PIL import Image, ImageChops, ImageGrab

from installer.places import BUILD, ROOT, VERSION, install_locked, portable_file, run, setup_file
from installer.wine import Wine, on_drive_z

FOLDER = PureWindowsPath(r"C:\Programme für Zoë\李 Concord")
WORK = PureWindowsPath(r"C:\Arbeit é")
CONCORD, PYTHON = FOLDER / "bin/concord.exe", FOLDER / "python/python.exe"
PACKET, STUDY = WORK / "packets/李 Wei-2.concord-packet", "Studie ü.concord"
SUITES = ("tests/store", "tests/formats", "tests/campaign", "tests/cli", "tests/model")
_CLASSES = r"HKCU\Software\Classes"
_UNINSTALL = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\Concord"
_TISSUE = (228, 150, 200)
_PATIENCE_S = 300

wine = Wine(BUILD / "windows")


def install() -> None:
    """Silently, for one user, into a path with spaces and letters outside the code page."""
    _in_work("cmd", "/c", "mkdir", r"C:\other\python")
    _set_up("annotator", r"C:\other", code=5)  # whose python folder an upgrade would delete
    _set_up("annotator", FOLDER)
    assert _in_work(CONCORD, "--version").strip() == VERSION
    assert {link.name for link in _shortcuts()} == {"Concord.lnk", "Concord doctor.lnk"}
    assert VERSION in wine.run("reg", "query", _UNINSTALL, "/v", "DisplayVersion")
    wine.run("reg", "query", r"HKLM\Software", "/s", "/f", "Concord.exe", code=1)
    listed = wine.here(FOLDER / "LICENCES.txt").read_text(encoding="utf-8")
    assert "PySide6_Essentials" in listed
    assert "\nPyQt" not in listed
    assert "\ntorch" not in listed
    for text in re.findall(r"^    ((?:python|licences)\\.*)$", listed, re.MULTILINE):
        assert wine.here(FOLDER / text).is_file(), text


def commands() -> None:
    """A packet's round trip through the library, then the scores and the report."""
    _as_user("round_trip")
    _check_scores(CONCORD)
    assert "李 Wei" in _in_work(CONCORD, "score", STUDY)
    _in_work(CONCORD, "report", STUDY, "-o", "Bericht ß.html")
    assert "李 Wei" in wine.here(WORK / "Bericht ß.html").read_text(encoding="utf-8")
    assert "full-setup.exe" in _in_work(CONCORD, "detect", "Gewebe ä.png", "--mpp", 0.5, code=1)
    print(_in_work(CONCORD, "doctor", STUDY))


def window() -> None:
    """A double click on a packet, and a real click on its tissue."""
    _mark_a_cell("window")


def software() -> None:
    """The same on a computer with no OpenGL, as over Remote Desktop."""
    (broken := wine.home / "no-opengl").mkdir(exist_ok=True)
    (broken / "libGL.so.1").touch()  # which Wine finds first, and cannot load
    report = _in_work(CONCORD, "doctor", LD_LIBRARY_PATH=str(broken))
    assert "drawn in software" in report, report
    _mark_a_cell("software", LD_LIBRARY_PATH=str(broken))


def suites(*chosen: str) -> None:
    """The store, formats, packets and command tests, with the installed Python and package."""
    shutil.rmtree(tools := BUILD / "test-tools", ignore_errors=True)
    install_locked("tests", tools)
    settings = {"PYTHONPATH": f"{on_drive_z(tools)};{on_drive_z(ROOT)}"}
    settings |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **_odd_folders()}
    options = "-q", "-rfEs", "--tb=short", "-p", "tests.platforms", "-p", "no:cacheprovider"
    pytest = wine.start(
        PYTHON, "-u", "-m", "pytest", *options, *chosen or SUITES, cwd=ROOT, **settings
    )
    while piece := pytest.stdout.read1():
        print(piece.decode(errors="replace"), end="", flush=True)
    assert pytest.wait() == 0


def upgrade() -> None:
    """To the full size if that was built. Nothing of the old program stays, and all the work."""
    size = "full" if setup_file("full").exists() else "annotator"
    (stale := wine.here(FOLDER / "python/Lib/site-packages/of_an_older_release.py")).touch()
    before = _work()
    with wine.start(PYTHON, "-c", "print(flush=True); input()") as running:
        running.stdout.readline()
        _set_up(size, code=3)
        running.communicate(b"\n")
    assert stale.exists()
    _set_up(size)  # which finds the folder by itself
    assert not stale.exists()
    assert _work() == before
    _check_scores(CONCORD)
    if size == "full":
        sample = on_drive_z(ROOT / "sample_data/images/patch_01.jpg")
        _in_work(CONCORD, "detect", sample, "--mpp", 0.25, "-o", "found.csv")
        assert wine.here(WORK / "found.csv").read_text(encoding="utf-8").count(",tumor,") > 10


def uninstall() -> None:
    before = _work()
    _in_work(FOLDER / "Uninstall.exe", "/S")  # which goes on in a copy of itself
    _wait_for(lambda: "DisplayName" not in wine.run("reg", "query", _UNINSTALL, code=None))
    assert [path.name for path in wine.here(FOLDER).iterdir()] == [STUDY]
    assert not _shortcuts()
    for key in (".concord", ".concord-packet", "Concord.Study", "Concord.Packet"):
        wine.run("reg", "query", rf"{_CLASSES}\{key}", code=1)
    assert _work() == before


def portable() -> None:
    with zipfile.ZipFile(portable_file("annotator")) as archive:
        archive.extractall(wine.here(r"C:\USB ø"))
    _check_scores(PureWindowsPath(r"C:\USB ø\Concord\bin\concord.exe"))


def _odd_folders() -> dict[str, str]:
    """A share, a mapped drive and a folder without rights, each made of a folder on this disk."""
    devices, locked = wine.drive_c.parent / "dosdevices", wine.drive_c / "locked"
    for folder in (devices / "unc/localhost/share", wine.home / "mapped"):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    if not locked.exists():
        (devices / "n:").symlink_to(wine.home / "mapped")
        wine.run("reg", "add", r"HKLM\Software\Wine\Drives", "/v", "n:", "/d", "network", "/f")
        wine.stop()  # it reads its drives as it starts
        wine.keep_running()
        locked.mkdir()
        shutil.copy(wine.here(WORK / STUDY), locked)
        locked.chmod(0o555)
    return {
        "CONCORD_TEST_SHARE": "\\\\localhost\\share;N:\\",
        "CONCORD_TEST_LOCKED": rf"C:\locked\{STUDY}",
    }


def _set_up(size: str, folder: object = None, code: int = 0) -> None:
    # NSIS takes the rest of the line as the folder, and wants no quotes around it.
    where = f"/D={folder}".split(" ") if folder else []
    _in_work(on_drive_z(setup_file(size)), "/S", *where, code=code)


def _in_work(*command: object, code: int = 0, **settings: str) -> str:
    wine.here(WORK).mkdir(exist_ok=True)
    return wine.run(*command, code=code, cwd=wine.here(WORK), **settings)


def _as_user(*arguments: object) -> str:
    return _in_work(PYTHON, "-I", on_drive_z(Path(__file__).with_name("user.py")), *arguments)


def _check_scores(concord: PureWindowsPath) -> None:
    """Against the anchor's three cells, two of them give an F1 of 2 × 2 / (2 + 3)."""
    output = _in_work(concord, "score", STUDY, "--anchor", "AUX", "--json")
    scores = json.JSONDecoder().raw_decode(output, output.index("{"))[0]
    found = {row["rater"]: round(row["mf1"], 6) for row in scores["raters"]}
    assert found == {"李 Wei": 1, "Dr. B.": 0.8}, found


def _shortcuts() -> list[Path]:
    return list(wine.drive_c.glob("users/*/AppData/Roaming/Microsoft/Windows/Start Menu/**/*.lnk"))


def _work() -> dict[Path, bytes]:
    """The user's files, with unsent edits, and a study that they saved in the program's folder."""
    (data,) = wine.drive_c.glob("users/*/AppData/Local/napari-concord")
    if not (stray := wine.here(FOLDER / STUDY)).exists():
        shutil.copy(wine.here(WORK / STUDY), stray)
        shutil.copytree(ROOT / "tests/fixtures/v1_journal", data / "studies/one/journal")
    assert list(data.glob("packets/*/packet.concord"))
    paths = [stray, *data.rglob("*"), *wine.here(WORK).rglob("*")]
    return {path: path.read_bytes() for path in paths if path.is_file()}


def _mark_a_cell(name: str, **settings: str) -> None:
    if not wine.here(PACKET).exists():
        _as_user("deal_more")
    before = int(_as_user("count_points", PACKET))
    program = wine.start(*_double_click(PACKET), **settings)
    try:
        _wait_for(lambda: _tissue_on_screen() and _windows("Concord"))
        time.sleep(5)  # for the docks to settle
        left, top, right, bottom = _tissue_on_screen()
        x, y = (left + right) // 2 + 30 * before, (top + bottom) // 2 + 30
        run("xdotool", "mousemove", x, y, "sleep", 0.5, "click", 1)
        _wait_for(lambda: int(_as_user("count_points", PACKET)) == before + 1)
        _wait_for(lambda: len(ImageGrab.grab((x - 25, y - 25, x + 25, y + 25)).getcolors(2500)) > 3)
    finally:
        ImageGrab.grab().save(BUILD / f"{name}.png")
        wine.run("taskkill", "/f", "/im", "pythonw.exe", code=None)  # in this Windows alone
        program.communicate()
    logs = wine.drive_c.glob("users/*/AppData/Local/napari-concord/Logs/errors.log")
    logged = "".join(log.read_text(encoding="utf-8") for log in logs)
    assert "Traceback" not in logged, logged


def _double_click(file: PureWindowsPath) -> list[str]:
    """As Explorer reads the registry. Wine's own `start` does not see one user's file types."""

    def value(key: str) -> str:
        script = "import sys, winreg; print(ascii(winreg.QueryValue(0x80000001, sys.argv[1])))"
        return ast.literal_eval(wine.run(PYTHON, "-I", "-c", script, rf"Software\Classes\{key}"))

    assert value(value(".concord") + r"\shell\open\command") == f'"{FOLDER}\\Concord.exe" "%1"'
    command = value(value(file.suffix) + r"\shell\open\command")
    return re.findall(r'"([^"]*)"', command.replace("%1", str(file)))


def _tissue_on_screen() -> tuple[int, int, int, int] | None:
    screen = ImageGrab.grab().convert("RGB")
    difference = ImageChops.difference(screen, Image.new("RGB", screen.size, _TISSUE))
    box = difference.convert("L").point(lambda level: 255 * (level < 2)).getbbox()
    return box if box and box[2] - box[0] > 200 else None


def _windows(title: str) -> list[str]:
    command = ["xdotool", "search", "--onlyvisible", "--name", title]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.split()


def _wait_for(condition: Callable[[], object]) -> None:
    give_up = time.monotonic() + _PATIENCE_S
    while not condition():
        assert time.monotonic() < give_up, "It did not happen in time."
        time.sleep(3)


STEPS = (install, commands, window, software, suites, upgrade, uninstall, portable)


def main(words: list[str]) -> None:
    """Words that name no step are given to pytest."""
    steps = [step for step in STEPS if step.__name__ in words] or STEPS
    for_pytest = [word for word in words if word not in [step.__name__ for step in STEPS]]
    if install in steps:
        wine.set_up()
    wine.keep_running()
    try:
        for step in steps:
            print(f"== {step.__name__}", flush=True)
            step(*for_pytest if step is suites else ())
    finally:
        wine.stop()
    print(f"Passed under Wine: {', '.join(step.__name__ for step in steps)}.")


if __name__ == "__main__":
    main(sys.argv[1:])
