"""The memory of `concord train` on 20,000 simulated patches, against 100."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.big_study import PATCHES, big_study
from benchmarks.full_scale import command


def peak_gb(patches: int) -> float:
    with TemporaryDirectory() as folder:
        study, model = big_study(Path(folder), patches / PATCHES), Path(folder, "m.safetensors")
        return command("train", study, "-o", model, "--init", "random", "--steps", 40)[1]


def main() -> None:
    few_gb, many_gb = peak_gb(100), peak_gb(20_000)
    print(f"Peak memory in 40 steps: {few_gb:.2f} GB on 100 patches, {many_gb:.2f} GB on 20,000")


if __name__ == "__main__":
    main()
