"""The plan of a piece of simulated carcinoma: its nests, stroma, spaces and nuclei."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from napari_concord.simulate.cells import LYMPHOCYTE, OTHER, TUMOR

Field = NDArray[np.float32]
"""One value per pixel, shape (height, width)."""


@dataclass(frozen=True)
class Canvas:
    """The pixel grid, and the random numbers with which it is filled."""

    shape: tuple[int, int]
    mpp: float
    rng: np.random.Generator

    def noise(self, grain_um: float) -> Field:
        """Smooth noise with mean 0 and standard deviation 1."""
        sigma_px = grain_um / self.mpp
        step = max(1, int(sigma_px / 3))
        small = self.rng.standard_normal([side // step + 2 for side in self.shape], np.float32)
        smooth = ndimage.gaussian_filter(small, sigma_px / step)
        if step > 1:
            smooth = ndimage.zoom(smooth, step, order=2)
        smooth = smooth[: self.shape[0], : self.shape[1]]
        return (smooth - smooth.mean()) / smooth.std()

    def blur(self, field: NDArray, sigma_um: float) -> Field:
        return ndimage.gaussian_filter(field.astype(np.float32), sigma_um / self.mpp)

    def depth_um(self, mask: NDArray[np.bool_]) -> Field:
        """The distance to the mask's outline, negative outside it."""
        if mask.all() or not mask.any():
            return np.full(self.shape, 1e3 if mask.any() else -1e3, np.float32)
        inside, outside = (ndimage.distance_transform_edt(each) for each in (mask, ~mask))
        return ((inside - outside) * self.mpp).astype(np.float32)

    def darts(self, chance: NDArray, per_mm2: float) -> NDArray[np.float64]:
        """Random (x, y) positions, `per_mm2` of them where `chance` is 1."""
        count = self.rng.poisson(per_mm2 * chance.size * self.mpp**2 / 1e6)
        xy = self.rng.uniform(0, np.subtract(self.shape[::-1], 1), (count, 2))
        return xy[self.rng.random(count) < at(chance, xy)]


@dataclass(frozen=True)
class Nuclei:
    xy: NDArray[np.float64]
    labels: NDArray[np.int32]
    radius_um: NDArray[np.float64]  # of the circle with the same area
    elongation: NDArray[np.float64]  # length over breadth
    angle: NDArray[np.float64]  # of the long axis, in radians


@dataclass(frozen=True)
class Anatomy:
    """Each depth is a distance in µm to an outline, negative outside it."""

    nest_depth: Field
    lumen_depth: Field  # of the glands within the nests
    vessel_depth: Field
    glass_depth: Field
    fibre_angle: Field
    infiltrate: Field  # from 0 to 1, how dense the lymphocytes are
    nuclei: Nuclei


def at(field: NDArray, xy: NDArray[np.float64]) -> NDArray:
    """The field's values at (x, y) positions."""
    columns, rows = np.rint(xy).astype(int).T
    return field[rows, columns]


def plan(canvas: Canvas, tumor_share: float, inflammation: float, *, on_glass: bool) -> Anatomy:
    """Lay out nests, wrap the stroma around them, and fill both with nuclei."""
    glass_depth = canvas.depth_um(_glass(canvas) if on_glass else np.zeros(canvas.shape, bool))
    growth = canvas.noise(17) + 0.12 * canvas.noise(5) + 0.5 * canvas.noise(70)
    nest_depth = canvas.depth_um(growth > np.quantile(growth, 1 - tumor_share))
    nest_depth = np.minimum(nest_depth, -glass_depth - 10)
    nest_depth = canvas.depth_um(
        canvas.depth_um(nest_depth > 7) > -7
    )  # no nest thinner than a cell
    lumen_depth = canvas.depth_um(canvas.noise(7) * (nest_depth / 22).clip(0, 1) > 1.65)
    room = np.minimum((-nest_depth / 18).clip(0, 1), (-glass_depth / 25).clip(0, 1))
    vessel_depth = canvas.depth_um(canvas.depth_um(canvas.noise(8) * room > 2) > 1.5)
    vessel_depth += 1.5
    obstacles = np.maximum.reduce([nest_depth, vessel_depth, glass_depth]).clip(-30, None)
    down, across = np.gradient(canvas.blur(obstacles, 4) + 9 * canvas.noise(45))
    fibre_angle = np.arctan2(across, -down)
    infiltrate = inflammation / (1 + np.exp(2.2 - 2.5 * inflammation - 2.5 * canvas.noise(28)))

    stroma = (nest_depth < -3.5) & (vessel_depth < -4) & (glass_depth < -3)
    lining = (vessel_depth > -1.8) & (vessel_depth < -0.8)
    epithelium = (nest_depth > 3.5) & (lumen_depth < -6)
    candidates = {
        OTHER: np.concatenate([canvas.darts(lining, 14_000), canvas.darts(stroma, 2_300)]),
        LYMPHOCYTE: canvas.darts(
            stroma * (infiltrate + 0.008) + epithelium * 0.012 * inflammation, 40_000
        ),
        TUMOR: canvas.darts(epithelium, 70_000),
    }
    nuclei = _nuclei(canvas, candidates, fibre_angle)
    return Anatomy(
        nest_depth, lumen_depth, vessel_depth, glass_depth, fibre_angle, infiltrate, nuclei
    )


def _glass(canvas: Canvas) -> NDArray[np.bool_]:
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in canvas.shape), indexing="ij")
    outline = (abs(x) ** 2.6 + abs(y + 0.12 * x) ** 2.6) ** (1 / 2.6)
    return outline + 0.045 * canvas.noise(70) + 0.008 * canvas.noise(9) > 0.84


def _nuclei(canvas: Canvas, candidates: dict[int, NDArray], fibre_angle: Field) -> Nuclei:
    rng = canvas.rng
    xy = np.concatenate(list(candidates.values()))
    labels = np.repeat(list(candidates), [len(each) for each in candidates.values()])
    # Columns: median radius in µm, its spread, least and most elongation, and spacing in radii.
    kinds = {
        TUMOR: (rng.uniform(3.9, 4.6), 0.17, 1.05, 1.6, 1.06),
        LYMPHOCYTE: (2.55, 0.09, 1.0, 1.3, 1.05),
        OTHER: (2.7, 0.16, 1.9, 4.8, 1.7),
    }
    median, spread, least, most, spacing = np.array([kinds[i] for i in range(3)])[labels].T
    radius_um = median * rng.lognormal(0, spread)
    angle = at(fibre_angle, xy) + rng.normal(0, np.where(labels == OTHER, 0.12, 0.9))
    kept = _without_overlaps(xy * canvas.mpp, radius_um * spacing)
    elongation = rng.uniform(least, most)
    return Nuclei(
        xy[kept], labels[kept].astype(np.int32), radius_um[kept], elongation[kept], angle[kept]
    )


def _without_overlaps(xy: NDArray[np.float64], radii: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Keep each disc that touches no earlier disc that was kept."""
    pairs = KDTree(xy).query_pairs(2 * radii.max(initial=0), output_type="ndarray")
    first, second = pairs.T
    pairs = pairs[np.hypot(*(xy[first] - xy[second]).T) < radii[first] + radii[second]]
    kept = np.ones(len(xy), bool)
    for earlier, later in pairs[np.argsort(pairs[:, 0])].tolist():
        if kept[earlier]:
            kept[later] = False
    return kept
