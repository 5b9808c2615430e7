"""120 simulated raters work through real packets, and their scores recover their skill."""

import numpy as np
from scipy.stats import spearmanr

from napari_concord.agreement.scoring import score
from napari_concord.campaign.merging import merge_results
from napari_concord.campaign.opened_packet import open_packet, results_name, write_results
from napari_concord.campaign.packets import write_packets
from napari_concord.campaign.plan import Plan
from napari_concord.campaign.planning import plan_campaign
from napari_concord.campaign.queue import RaterQueue
from napari_concord.campaign.status import progress_table
from napari_concord.simulate.cells import scatter_cells
from napari_concord.simulate.raters import Habits, annotate
from napari_concord.store.editor import Editor
from napari_concord.store.indexing import reading_set_of
from tests.campaign.lab import SIDE_PX, make_study

MPP = 8.0  # so that a tiny picture covers as much tissue as one of the paper's patches
SIZE_PX = SIDE_PX, SIDE_PX


def test_conformity_recovers_the_planted_skill(tmp_path, record_property):
    rng = np.random.default_rng(0)
    planted = [0.95, *rng.permutation(np.linspace(0.4, 0.85, 119))]
    skill = {f"rater_{n:03}": each for n, each in enumerate(planted)}
    (tmp_path / "inbox").mkdir()
    with make_study(tmp_path / "lead.concord", tmp_path, mpp=MPP, control=10, train=120) as lead:
        plan_campaign(lead, Plan(control_rate=0.2, onboarding=2, seed=0), skill, "rater_000")
        cells = {patch.id: scatter_cells(218, SIZE_PX, 3, rng) for patch in lead.patches()}
        truth = {reading.uuid: cells[reading.patch_id] for reading in lead.readings()}

        for packet in write_packets(lead, tmp_path / "outbox").files.values():
            study, rater = open_packet(packet, folder=tmp_path / "laptops")
            with study:
                habits, queue = Habits.from_skill(skill[rater.name]), RaterQueue(study, rater)
                for reading in queue.readings():
                    seen = annotate(
                        truth[reading.uuid], habits, rng, size_px=SIZE_PX, mpp=MPP, classes=3
                    )
                    editor = Editor(study, reading)
                    editor.add(np.add(seen.xy, (editor.patch.x, editor.patch.y)), seen.labels + 1)
                    editor.finish()
                write_results(study, tmp_path / "inbox" / results_name(study))

        assert merge_results(lead, [tmp_path / "inbox"]).files == 120
        progress = progress_table(lead)
        raters = score(reading_set_of(lead), anchor=lead.anchor_name()).raters
    assert progress["finished"].equals(progress["patches"])
    assert raters["mf1"].count() == 119
    rho = spearmanr(raters["mf1"], raters["rater"].map(skill)).statistic
    record_property("spearman", float(rho))
    print(f"Spearman {rho:.3f}, from {raters['patches'].mean():.1f} controls a rater")
    assert rho > 0.9
