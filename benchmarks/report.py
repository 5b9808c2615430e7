"""The whole report, with every pair and the anchor check, against dense scoring for one anchor."""

import os
import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.scoring import ANCHOR, dense_counts
from benchmarks.timing import medians_s, verdict
from napari_concord import write_report
from napari_concord.simulate.crowd import simulate_crowd


def main() -> None:
    with TemporaryDirectory() as folder:
        page, tables = Path(folder, "report.html"), Path(folder, "tables")
        options = {"anchor": ANCHOR, "csv_folder": tables}
        write_report(simulate_crowd(12, 3).table(), page, **options)  # compiles the loops

        crowd = simulate_crowd(120, 150, 218)
        table, readings = crowd.table(), crowd.reading_set()
        print(
            f"120 raters × 150 patches × 218 cells: {len(table):,} points, {os.cpu_count()} cores"
        )
        (before_s,) = medians_s(lambda: dense_counts(readings), rounds=1, warm_up=False)
        start_s, start_cpu_s = time.perf_counter(), time.process_time()
        write_report(table, page, **options)
        ours_s, cpu_s = time.perf_counter() - start_s, time.process_time() - start_cpu_s
        (after_s,) = medians_s(lambda: dense_counts(readings), rounds=1, warm_up=False)

        assert len(pd.read_csv(tables / "pairs.csv")) == 7140
        assert len(pd.read_csv(tables / "each_as_anchor.csv")) == 120
        size_mb = page.stat().st_size / 1e6

    dense_s = (before_s + after_s) / 2
    print(f"dense baseline {dense_s:.2f} s")
    print(f"report {ours_s:.1f} s, with {cpu_s:.1f} s of processor time; {size_mb:.1f} MB")
    verdict("report, in baselines", ours_s / dense_s, at_most=15)
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    verdict("peak memory in GB", peak_gb, at_most=4)


if __name__ == "__main__":
    main()
