"""Simulated H&E pictures of carcinoma, in which every nucleus is known.

Structures are painted as amounts of haematoxylin and eosin, which then absorb the light.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.special import expit

from napari_concord.simulate.anatomy import Anatomy, Canvas, Field, Nuclei, plan
from napari_concord.simulate.cells import LYMPHOCYTE, OTHER, TUMOR, TrueCells
from napari_concord.slides.colour import Rgb

# The optical density of each stain in red, green and blue.
_ABSORPTION = np.array([[0.66, 0.80, 0.36], [0.13, 0.86, 0.43]], np.float32)
_LAMP = np.array([244, 242, 246], np.float32)
_RED_CELL = (0.08, 1.45)
# Haematoxylin in the body of a nucleus, in its rim, and in its clumps of chromatin.
_CHROMATIN = {TUMOR: (0.85, 0.55, 0.24), LYMPHOCYTE: (1.8, 0.3, 0.33), OTHER: (1.2, 0.35, 0.26)}

Stains = NDArray[np.float32]
"""Haematoxylin and eosin, shape (height, width, 2)."""


class Tissue(NamedTuple):
    pixels: Rgb
    cells: TrueCells


def simulate_tissue(
    size_px: tuple[int, int] = (512, 512),
    mpp: float = 0.5,
    *,
    tumor_share: float = 0.45,
    inflammation: float = 0.5,
    on_glass: bool = False,
    seed: int = 0,
) -> Tissue:
    """A picture of `size_px`, (width, height), with cells labelled as in `cells.CLASSES`.

    `tumor_share` and `inflammation` run from 0 to 1. `on_glass` surrounds the tissue with bare
    glass, as on a slide.
    """
    canvas = Canvas(size_px[::-1], mpp, np.random.default_rng(seed))
    anatomy = plan(canvas, tumor_share, inflammation, on_glass=on_glass)
    stains = _stroma(canvas, anatomy)
    _paint_nests(canvas, anatomy, stains)
    _paint_vessels(canvas, anatomy, stains)
    stains *= expit(-anatomy.glass_depth / 0.8 + canvas.noise(1.5))[..., np.newaxis]
    _paint_nuclei(canvas, anatomy.nuclei, stains)
    return Tissue(_photograph(canvas, stains), TrueCells(anatomy.nuclei.xy, anatomy.nuclei.labels))


def _cover(
    stains: Stains, opacity: NDArray, haematoxylin: NDArray | float, eosin: NDArray | float
) -> None:
    for stain, amount in enumerate((haematoxylin, eosin)):
        stains[..., stain] += opacity * (amount - stains[..., stain])


def _combed(canvas: Canvas, angle: Field, breadth_um: float, length_um: float) -> Field:
    """Noise smeared along a field of directions, so that it looks like fibres."""
    noise = canvas.noise(breadth_um)
    steps = 10
    step_px = length_um / canvas.mpp / steps / 2
    dy, dx = np.sin(angle) * step_px, np.cos(angle) * step_px
    total = noise.copy()
    for sign in 1, -1:
        y, x = np.indices(canvas.shape, np.float32)
        for step in range(steps):
            pixel = tuple(
                np.rint(axis).astype(np.intp).clip(0, side - 1)
                for axis, side in zip((y, x), canvas.shape, strict=True)
            )
            total += noise[pixel] * (1 - step / steps)
            y += sign * dy[pixel]
            x += sign * dx[pixel]
    return (total - total.mean()) / total.std()


def _stroma(canvas: Canvas, anatomy: Anatomy) -> Stains:
    """Wavy bundles of collagen, looser and paler where lymphocytes gather."""
    angle = anatomy.fibre_angle + 0.38 * canvas.noise(2.2)
    fibrils, bundles = _combed(canvas, angle, 0.3, 11), _combed(canvas, angle, 1.1, 30)
    looseness = 0.45 * canvas.noise(16) + 1.3 * anatomy.infiltrate
    collagen = expit(2.2 * (0.8 * bundles + 0.55 * fibrils + 1.15 - looseness))
    eosin = 0.05 + collagen * (0.5 + 0.075 * bundles + 0.07 * fibrils - 0.1 * looseness)
    processes = expit(3 * (_combed(canvas, angle, 0.5, 18) - 1.5))
    haematoxylin = 0.025 + collagen * (0.085 + 0.09 * anatomy.infiltrate) + 0.2 * processes
    return np.stack([haematoxylin, eosin], axis=-1).astype(np.float32)


def _paint_nests(canvas: Canvas, anatomy: Anatomy, stains: Stains) -> None:
    """Polygonal cells of uneven tone, which have shrunk from the stroma here and there."""
    centres = anatomy.nuclei.xy[anatomy.nuclei.labels == TUMOR]
    if len(centres) < 2:
        return
    near = anatomy.nest_depth > -6
    warp = np.column_stack([canvas.noise(2)[near] for _ in "xy"]) * 0.5 / canvas.mpp
    distances_px, owners = KDTree(centres).query(np.argwhere(near)[:, ::-1] + warp, k=2)
    nearest_um, second_um = distances_px.T * canvas.mpp
    depth = anatomy.nest_depth[near] + 0.45 * (6.5 - nearest_um).clip(-5, 2)
    cleft_um = (1.3 * canvas.noise(13)[near] + 0.2).clip(0, 3)
    tone = canvas.rng.lognormal(0, 0.13, len(centres))[owners[:, 0]]
    tone *= 1 + 0.13 * canvas.noise(0.35)[near] + 0.08 * canvas.noise(1.2)[near]
    tone *= 1 - 0.55 * expit(4 * (canvas.noise(1.1)[near] - 2))  # vacuoles
    border = np.exp(-(((second_um - nearest_um) / 0.8) ** 2))
    tone *= 1 + border * (0.05 + 0.25 * canvas.noise(5)[near])
    painted = stains[near]
    _cover(painted, expit((depth + cleft_um) / 0.3) * cleft_um.clip(0, 0.9), 0.01, 0.03)
    _cover(painted, expit(depth / 0.25), canvas.rng.uniform(0.24, 0.34) * tone, 0.37 * tone)
    secretion = 0.2 * expit(2 * canvas.noise(0.8)[near] + anatomy.lumen_depth[near] - 4)
    lumen = expit((anatomy.lumen_depth[near] + 0.4 * (nearest_um - 7).clip(-3, 3)) / 0.3)
    _cover(painted, lumen, 0.01 + 0.3 * secretion, 0.02 + secretion)
    stains[near] = painted


def _paint_vessels(canvas: Canvas, anatomy: Anatomy, stains: Stains) -> None:
    depth = anatomy.vessel_depth
    _cover(stains, 0.8 * expit((depth + 2.2) / 0.5), 0.22, 0.55 + 0.08 * canvas.noise(0.6))
    _cover(stains, expit(depth / 0.25), 0.01, 0.03)
    for xy in canvas.darts(depth > 2.2, 17_000):
        shape = canvas.rng.uniform((2.0, 1, 0), (2.7, 2.2, np.pi))
        window, reach = _ellipse(canvas, xy, *shape)
        pallor = 1 - 0.35 * np.exp(-((reach / 0.45) ** 2))
        _cover(stains[window], 0.85 * expit((1 - reach) * 14), _RED_CELL[0], _RED_CELL[1] * pallor)


def _paint_nuclei(canvas: Canvas, nuclei: Nuclei, stains: Stains) -> None:
    rng = canvas.rng
    clumps = 0.75 * canvas.noise(0.28) + 0.65 * canvas.noise(0.6)
    for xy, label, radius_um, elongation, angle in zip(
        nuclei.xy, nuclei.labels, nuclei.radius_um, nuclei.elongation, nuclei.angle, strict=True
    ):
        window, reach = _ellipse(canvas, xy, radius_um, elongation, angle)
        body, rim, clumping = _CHROMATIN[label]
        depth_um = (1 - reach) * radius_um
        haematoxylin = body * rng.lognormal(0, 0.22 if label == TUMOR else 0.14)
        haematoxylin += rim * np.exp(-depth_um.clip(0) / 0.6) + clumping * clumps[window]
        if label == LYMPHOCYTE:  # a thin, pale rim of cytoplasm
            _cover(stains[window], 0.55 * expit((depth_um + 0.9) / 0.25), 0.14, 0.16)
        _cover(stains[window], expit(depth_um / 0.13), haematoxylin, 0.33)
        for _ in range(rng.choice(3, p=(0.3, 0.55, 0.15)) if label == TUMOR else 0):
            centre = xy + rng.uniform(-0.4, 0.4, 2) * radius_um / canvas.mpp
            window, reach = _ellipse(canvas, centre, rng.uniform(0.55, 1.1), 1.15, angle)
            _cover(stains[window], expit((1 - reach) * 5), 1.75, 0.8)  # a nucleolus


def _ellipse(
    canvas: Canvas, xy: NDArray, radius_um: float, elongation: float, angle: float
) -> tuple[tuple[slice, slice], NDArray]:
    """A window around a slightly lumpy ellipse, and a field on it that is 1 on the outline."""
    half_px = (1.25 * radius_um * elongation**0.5 + 2) / canvas.mpp
    columns, rows = (
        slice(max(int(centre - half_px), 0), min(int(centre + half_px) + 1, side))
        for centre, side in zip(xy, canvas.shape[::-1], strict=True)
    )
    y, x = np.ogrid[rows, columns]
    turned = (x - xy[0] + 1j * (y - xy[1])) * np.exp(-1j * angle) * canvas.mpp / radius_um
    rounded = turned.real / elongation**0.5 + 1j * turned.imag * elongation**0.5
    lumps = sum(
        canvas.rng.normal(0, 0.085 / lobes) * np.cos(lobes * np.angle(rounded) + phase)
        for lobes, phase in zip((3, 4, 5), canvas.rng.uniform(0, 2 * np.pi, 3), strict=True)
    )
    return (rows, columns), abs(rounded) * (1 + lumps)


def _photograph(canvas: Canvas, stains: Stains) -> Rgb:
    """Light through the stains, whose strength varies by batch, seen through a lens."""
    batch = canvas.rng.uniform(0.88, 1.15, 2).astype(np.float32)
    thickness = 1 + 0.05 * canvas.noise(25) + 0.04 * canvas.noise(0.3)
    density = (stains.clip(0) * batch * thickness[..., np.newaxis]) @ _ABSORPTION
    blur_px = 0.17 / canvas.mpp
    light = ndimage.gaussian_filter(_LAMP * np.exp(-density), (blur_px, blur_px, 0))
    light += canvas.rng.standard_normal(light.shape, np.float32)
    return np.rint(light).clip(0, 255).astype(np.uint8)
