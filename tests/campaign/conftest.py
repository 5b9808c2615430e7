import pytest

from napari_concord.campaign.packets import write_packets
from napari_concord.campaign.plan import Plan
from napari_concord.campaign.planning import plan_campaign
from tests.campaign.lab import Laptop, make_study


@pytest.fixture
def study(location, tmp_path):
    with make_study(location, tmp_path, control=6, train=18, validation=2) as study:
        yield study


@pytest.fixture
def planned(study):
    """R_a is the anchor."""
    plan_campaign(study, Plan(control_rate=0.3, seed=1), ["r_a", "r_b", "r_c", "r_d"], anchor="r_a")
    return study


@pytest.fixture
def packet(planned, tmp_path):
    return write_packets(planned, tmp_path / "out", ["r_b"]).files["r_b"]


@pytest.fixture
def laptop(tmp_path):
    """Opens a packet on a further computer."""
    made = []

    def make(packet):
        made.append(Laptop(tmp_path / f"laptop{len(made)}", packet))
        return made[-1]

    yield make
    for each in made:
        each.close()
