"""The charts, each drawn into a figure that a page or a dock supplies.

Every function clears the figure first. Users' names are never parsed as mathematics.
Matplotlib is imported only to draw, since a terminal shows no chart and it is slow to load.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FONT_PT = 8
_SMALLEST_PT = 5.5
_NAME_CHARACTERS = 22
_NAMED_LINES = 8
_MOST_VECTOR_POINTS = 500
# Okabe and Ito's colours, which colour-blind readers can tell apart, with a dash style each.
_LINES = (
    *(("#d55e00", "-"), ("#0072b2", "-"), ("#009e73", "-"), ("#cc79a7", "-")),
    *(("#e69f00", "--"), ("#56b4e9", "--"), ("#009e73", ":"), ("#d55e00", ":")),
)
# Matplotlib's own font has no Chinese, Japanese, Korean or Indic letters.
_FALLBACK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI"),
    *("Yu Gothic", "Arial Unicode MS", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
)


@dataclass(frozen=True)
class Theme:
    paper: str = "#ffffff"
    ink: str = "#1c2530"
    faint: str = "#a3adb8"
    accent: str = "#0072b2"
    alert: str = "#c2410c"


LIGHT = Theme()
DARK = Theme("#262930", "#f0f1f2", "#7a828e", "#56b4e9", "#ff9f5a")


def new_axes(figure: Figure, x_label: str, y_label: str, theme: Theme = LIGHT) -> Axes:
    """Clear the figure and give it one pair of axes in the house style."""
    figure.clear()
    figure.set(facecolor=theme.paper, layout_engine="constrained")
    axes = figure.add_subplot(facecolor=theme.paper)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set_color(theme.faint)
    axes.tick_params(color=theme.faint, labelcolor=theme.ink, labelsize=_FONT_PT)
    axes.set_xlabel(x_label, **text_style(theme))
    axes.set_ylabel(y_label, **text_style(theme))
    return axes


def text_style(theme: Theme = LIGHT, size_pt: float = _FONT_PT) -> dict[str, Any]:
    """Keywords for any text that holds a user's words."""
    return {"color": theme.ink, "fontsize": size_pt, "parse_math": False, "family": _families()}


def ranking(
    figure: Figure, raters: pd.DataFrame, flagged: Collection[str] = (), theme: Theme = LIGHT
) -> None:
    """Scores with their intervals, best first. Columns: rater, mf1, low, high, [chance_mf1]."""
    raters = raters.dropna(subset="mf1").sort_values("mf1", ascending=False, kind="stable")
    axes = new_axes(figure, "", "mF1", theme)
    x, low = np.arange(1, len(raters) + 1), raters["rater"].isin(list(flagged)).to_numpy()
    size = 5 if len(raters) < 50 else 2.5
    axes.vlines(x, raters["low"], raters["high"], theme.faint, label="95% interval")
    for own, marker, colour, label in (
        (~low, "o", theme.accent, "mF1"),
        (low, "v", theme.alert, "clearly below the rest"),
    ):
        if own.any():
            axes.plot(x[own], raters["mf1"][own], marker, color=colour, ms=size, label=label)
    if "chance_mf1" in raters:
        axes.plot(x, raters["chance_mf1"], "x", color=theme.faint, ms=size, label="chance level")
    axes.set(xlim=(0.3, len(raters) + 0.7), ylim=(-0.02, 1.02))
    axes.grid(axis="y", color=theme.faint, alpha=0.3)
    if not _name_ticks(axes, "x", list(raters["rater"]), figure.get_figwidth(), theme):
        axes.set_xlabel("rank")
    _legend(axes, *axes.get_legend_handles_labels(), theme)


def histogram(
    figure: Figure, values: ArrayLike, x_label: str, y_label: str, theme: Theme = LIGHT
) -> None:
    """Scores of at most 1, in steps of 0.05, with their median."""
    own = pd.Series(values, dtype=float).dropna().to_numpy()
    axes = new_axes(figure, x_label, y_label, theme)
    edges = np.arange(np.floor(own.min(initial=0) * 20), 21) / 20
    axes.hist(own, edges.tolist(), color=theme.accent, edgecolor=theme.paper)
    axes.locator_params("y", nbins=5, integer=True)
    if len(own):
        median = float(np.median(own))
        line = axes.axvline(median, color=theme.ink, linestyle="--", linewidth=1)
        _legend(axes, [line], [f"median {median:.2f}"], theme)


def radius_curve(
    figure: Figure,
    curve: pd.DataFrame,
    radius_um: float,
    named: Collection[str] = (),
    theme: Theme = LIGHT,
) -> None:
    """A line for each row of `sensitivity.radius_curve`, and a rule at the radius in use."""
    axes = new_axes(figure, "match radius (µm)", "mF1", theme)
    axes.axvline(radius_um, color=theme.ink, linestyle=":", linewidth=1)
    _lines(axes, {str(name): row for name, row in curve.iterrows()}, named, theme)


def by_round(
    figure: Figure, raters: pd.DataFrame, named: Collection[str] = (), theme: Theme = LIGHT
) -> None:
    """A line for each rater through the rounds. Columns as in `Rounds.raters`."""
    axes = new_axes(figure, "", "mF1", theme)
    rounds = pd.Index(raters["name"].unique())
    lines = {
        str(name): pd.Series(own["mf1"].to_numpy(), rounds.get_indexer(own["name"]))
        for name, own in raters.groupby("rater")
    }
    _lines(axes, lines, named, theme, marker="o")
    axes.set_xticks(range(len(rounds)), [name.replace(", ", "\n") for name in rounds])
    axes.set_xlim(-0.3, len(rounds) - 0.7)


def drift(
    figure: Figure, timeline: pd.DataFrame, named: Collection[str] = (), theme: Theme = LIGHT
) -> None:
    """A line for each rater through time. Columns as in `Drift.timeline`."""
    from matplotlib import dates

    axes = new_axes(figure, "finished (UTC)", "mF1 of the last ten controls", theme)
    lines = {
        str(name): own.set_index("finished_at")["recent_mf1"]
        for name, own in timeline.groupby("rater")
    }
    _lines(axes, lines, named, theme)
    if lines:
        locator = dates.AutoDateLocator(minticks=2, maxticks=7)
        axes.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
        axes.xaxis.get_offset_text().set(**text_style(theme))


def bland_altman(
    figure: Figure,
    label: str,
    rater: str,
    own: tuple[ArrayLike, ArrayLike],
    others: tuple[ArrayLike, ArrayLike],
    limits: Sequence[float],
    theme: Theme = LIGHT,
) -> None:
    """Differences over means. `limits` are one rater's lower limit, bias and upper limit."""
    axes = new_axes(figure, f"mean of the two: {_short(label)}", "rater less reference", theme)
    axes.axhline(0, color=theme.faint, linewidth=0.8)
    for points, colour, name in ((others, theme.faint, "others"), (own, theme.accent, rater)):
        xy = np.column_stack([np.ravel(each) for each in points])
        xy, times = np.unique(xy[~np.isnan(xy).any(axis=1)], axis=0, return_counts=True)
        if len(xy):
            # Equal counts fall on one spot, which grows with their number.
            sizes, many = 10 * np.sqrt(times).clip(max=6), len(xy) > _MOST_VECTOR_POINTS
            axes.scatter(
                xy[:, 0], xy[:, 1], sizes, colour, linewidths=0, rasterized=many, label=name
            )
    for height, dashes in zip(limits, ("--", "-", "--"), strict=True):
        if not np.isnan(height):
            axes.axhline(height, color=theme.accent, linestyle=dashes, linewidth=1)
    _legend(axes, axes.collections, [_short(str(c.get_label())) for c in axes.collections], theme)


def heat_map(figure: Figure, matrix: pd.DataFrame, label: str, theme: Theme = LIGHT) -> None:
    """Rater by rater, in the matrix's order. The cell of row r, column c is at (c + 1, r + 1)."""
    from matplotlib import colormaps

    axes = new_axes(figure, "", "", theme)
    values, count = matrix.to_numpy(float), len(matrix)
    # A scale that hugged the values would make trifling differences look large.
    lowest = min(0.8, np.floor(np.min(values[~np.isnan(values)], initial=1) * 10) / 10)
    colours = colormaps["viridis"].with_extremes(bad=theme.paper)
    if not count:
        return
    extent = (0.5, count + 0.5, count + 0.5, 0.5)
    image = axes.imshow(values, colours, vmin=lowest, vmax=1, extent=extent, interpolation="none")
    bar = figure.colorbar(image, shrink=0.6, aspect=30)
    bar.set_label(label, **text_style(theme))
    bar.ax.tick_params(color=theme.faint, labelcolor=theme.ink, labelsize=_FONT_PT)
    bar.ax.spines[:].set_visible(False)
    side_in = min(figure.get_figheight(), figure.get_figwidth() - 0.7) - 0.8
    names = [str(name) for name in matrix.index]
    _name_ticks(axes, "x", names, side_in, theme)
    if not _name_ticks(axes, "y", names, side_in, theme):
        axes.set(xlabel="rank", ylabel="rank")
    if side_in / count > 0.25:
        for row, column in np.argwhere(~np.isnan(values)):
            value = values[row, column]
            ink = "black" if value > lowest + 0.6 * (1 - lowest) else "white"
            axes.text(
                column + 1, row + 1, f"{value:.2f}", color=ink, size=6.5, ha="center", va="center"
            )


@cache
def _families() -> list[str]:
    from matplotlib.font_manager import fontManager

    installed = set(fontManager.get_font_names())
    return ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed), "sans-serif"]


def _short(name: str) -> str:
    """Both ends are kept, since names often differ only in a final number."""
    half = _NAME_CHARACTERS // 2
    return name if len(name) <= _NAME_CHARACTERS else f"{name[:half]}…{name[1 - half :]}"


def _name_ticks(axes: Axes, side: str, names: Sequence[str], room_in: float, theme: Theme) -> bool:
    """Name the places 1, 2, … if the names would be legible, and otherwise number them."""
    axis: Any = axes.xaxis if side == "x" else axes.yaxis
    size_pt = min(_FONT_PT, 0.75 * 72 * room_in / max(len(names), 1))
    if size_pt < _SMALLEST_PT:
        axis.get_major_locator().set_params(nbins=12, steps=[1, 2, 5, 10], integer=True)
        return False
    labels, style = [_short(name) for name in names], text_style(theme, size_pt)
    widest_in = max(map(len, labels), default=0) * 0.7 * size_pt / 72
    if side == "x" and widest_in * len(names) > room_in:
        style |= {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axis.set_ticks(range(1, len(names) + 1), labels, **style)
    return True


def _lines(
    axes: Axes, lines: dict[str, pd.Series], named: Collection[str], theme: Theme, marker: str = ""
) -> None:
    """A few raters are all named; of many, only those asked for stand out from the grey."""
    chosen = list(lines) if len(lines) <= _NAMED_LINES else [n for n in named if n in lines]
    styles = dict(zip(chosen, _LINES, strict=False))
    handles, labels = [], []
    for name, (colour, dashes) in styles.items():
        line = lines[name]
        handles += axes.plot(line, color=colour, linestyle=dashes, marker=marker, ms=4, zorder=3)
        labels.append(_short(name))
    rest = [
        axes.plot(line, color=theme.faint, linewidth=0.7, alpha=0.6, marker=marker, ms=2)[0]
        for name, line in lines.items()
        if name not in styles
    ]
    if rest:
        handles.append(rest[0])
        labels.append(f"{len(rest)} {'other ' if styles else ''}rater{'s' * (len(rest) > 1)}")
    axes.set_ylim(top=min(1.02, axes.get_ylim()[1] + 0.05), bottom=axes.get_ylim()[0] - 0.05)
    axes.grid(axis="y", color=theme.faint, alpha=0.3)
    _legend(axes, handles, labels, theme)


def _legend(axes: Axes, handles: Sequence[Any], labels: Iterable[str], theme: Theme) -> None:
    if not handles:
        return
    columns = max(2, int(axes.figure.bbox.width / axes.figure.dpi / 1.7))
    legend = axes.legend(
        handles, labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, frameon=False
    )
    for text in legend.get_texts():
        text.set(**text_style(theme))
