"""`concord campaign`: sets, queues, the guideline, packets and results."""

import typer

from napari_concord.cli import _campaign_packets as packets
from napari_concord.cli import _campaign_setup as setup
from napari_concord.cli import _campaign_team as team
from napari_concord.cli._options import CAMPAIGN_PANEL

_group = typer.Typer(no_args_is_help=True, help="Deal patches to a team, blind, and collect them.")
for _command in (
    setup.setup, setup.split, setup.controls, setup.guide, setup.plan, setup.prefill,
    packets.packets, packets.results, packets.merge, packets.conflicts,
    team.status, team.pause, team.resume, team.exclude,
):  # fmt: skip
    _group.command()(_command)
_group.command("round")(team.next_round)

app = typer.Typer()
app.add_typer(_group, name="campaign", rich_help_panel=CAMPAIGN_PANEL)
