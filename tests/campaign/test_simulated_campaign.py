"""From qualification through send-back to a signed release: by packets, and by personal logins."""

import pandas as pd
import pytest

from napari_concord.model.entities import PatchSet
from tests.campaign.lab import make_study, patches_of
from tests.campaign.simulated import MPP, ByLogin, ByPacket

SKILL = {"expert": 0.98, "good": 0.92, "fair": 0.82, "slacker": 0.9, "weak": 0.5}
COMMENT = "Many cells are missed."


def test_planted_weak_raters_are_found_and_the_rest_is_signed_off(location, tmp_path):
    with make_study(location, tmp_path, mpp=MPP, control=8, train=9) as store:
        crew = (ByPacket if store.path else ByLogin)(store, SKILL, tmp_path)
        lead = crew.lead
        store.ensure_rater("expert")
        lead.qualification.set(0.7, anchor="expert", practice=1, test_patches=2)
        lead.campaign.plan(list(SKILL)[1:], min_controls=3, control_rate=0, seed=0)
        crew.shift()  # the anchor's controls
        crew.shift()  # practice and test
        tested = lead.qualification.candidates().set_index("rater")
        assert list(tested.index[tested["standing"] == "failed"]) == ["weak"]
        assert dict(tested["mf1"]) == pytest.approx({n: SKILL[n] for n in tested.index}, abs=0.08)
        assert crew.answers == dict.fromkeys(tested.index, 1)
        assert not patches_of(store, "weak")

        crew.skill["slacker"] = 0.4
        crew.shift()  # paid work
        assert crew.verdicts == dict(tested["standing"])
        scores = lead.score().raters.set_index("rater")
        assert list(scores["mf1"].sort_values().index) == ["slacker", "fair", "good"]
        assert list(scores["patches"]) == [3, 3, 3]

        first = crew.points_of("slacker")
        sent = lead.send_back("slacker", COMMENT)
        crew.skill["slacker"] = 0.9
        crew.shift()  # corrections
        assert crew.comments == {"slacker": [COMMENT] * sent.readings} != {"slacker": []}
        redone = [uuid for uuid, ids in crew.points_of("slacker").items() if ids != first[uuid]]
        assert len(redone) == sent.readings
        assert lead.score().raters.set_index("rater")["mf1"].equals(scores["mf1"])
        status = lead.campaign.status()
        assert status.raters["finished"].equals(status.raters["patches"])
        assert not status.conflicts

        for name in scores.index:
            lead.accept(name)
        release = lead.sign_release("delivery")
        lead.export(tmp_path / "then.csv")
        lead.reject("fair", "A change of mind")
        with lead.open_release(release.name) as frozen:
            frozen.export(tmp_path / "frozen.csv")
        exported = pd.read_csv(tmp_path / "frozen.csv")
        assert exported.equals(pd.read_csv(tmp_path / "then.csv"))
        assert set(exported["rater"]) == set(SKILL) - {"weak"}
        assert set(exported["patch"]) >= {p.name for p in store.patches(set=PatchSet.TRAIN)}
        lead.write_audit(tmp_path / "audit.csv")
        audit = (tmp_path / "audit.csv").read_text(encoding="utf-8")
        assert audit.index("failed") < audit.index(COMMENT) < audit.index(release.digest)
