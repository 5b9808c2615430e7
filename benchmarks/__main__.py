"""Run every benchmark that needs no GPU and no training, each in a process of its own."""

import subprocess
import sys
from pathlib import Path

# These have commands of their own.
_APART = {"__main__", "detector_gpu", "detector_learning", "experiment_brca", "stateful"}
_APART |= {"text_accuracy", "text_detection", "text_neuro"}


def main() -> int:
    failed = False
    for path in sorted(Path(__file__).parent.glob("*.py")):
        if path.stem not in _APART and 'if __name__ == "__main__"' in path.read_text():
            print(f"\n== {path.stem}", flush=True)
            failed |= subprocess.call([sys.executable, "-m", f"benchmarks.{path.stem}"]) != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
