"""A campaign's rules, as the study's settings keep them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum

from napari_concord.campaign.records import Address
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.words import counted
from napari_concord.store.study import Settings

MAX_CONTROL_RATE = 0.9
MAX_REPEAT_RATE = 0.5
MAX_READINGS = 1_000_000  # in one plan: the patches times the readers of each
DEAL_AGAIN = Remedy(command="Plan again to deal what is left.", window="Press “Deal again”.")


class Scheme(StrEnum):
    BLIND = "blind"  # training patches go to one rater, with controls hidden among them
    EVERYONE = "everyone"  # everyone reads every patch
    READERS = "readers"  # every patch goes to `Plan.readers` raters


@dataclass(frozen=True)
class Plan:
    scheme: Scheme = Scheme.BLIND
    control_rate: float = 0.1  # the chance that the next patch is a control
    onboarding: int = 0  # how many controls open each queue
    repeat_rate: float = 0.0  # the share of a rater's patches that come a second time
    readers: int = 2
    seed: int | None = None  # None draws afresh, so that nobody can work out the order
    min_controls: int = 0  # each queue holds at least so many, where there are enough

    def __post_init__(self) -> None:
        if not 0 <= self.control_rate <= MAX_CONTROL_RATE:
            raise ConcordError(f"The control rate is a share from 0 to {MAX_CONTROL_RATE}.")
        if not 0 <= self.repeat_rate <= MAX_REPEAT_RATE:
            raise ConcordError(f"The repeat rate is a share from 0 to {MAX_REPEAT_RATE}.")
        if self.onboarding < 0:
            raise ConcordError("The number of onboarding controls cannot be negative.")
        if not 0 <= self.min_controls <= MAX_READINGS:
            raise ConcordError(f"The least number of controls is from 0 to {MAX_READINGS:,}.")
        if self.readers < 1:
            raise ConcordError("Each patch needs at least one reader.")

    def __str__(self) -> str:
        onboarding = f", {self.onboarding:,} for onboarding" if self.onboarding else ""
        least = f", at least {self.min_controls:,} each" if self.min_controls else ""
        repeats = f"; {self.repeat_rate:.0%} of patches come twice" if self.repeat_rate else ""
        return {
            Scheme.BLIND: f"{100 * self.control_rate:g}% blind controls{least}{onboarding}",
            Scheme.EVERYONE: "everyone reads every patch",
            Scheme.READERS: f"{counted(self.readers, 'reader')} for each patch",
        }[self.scheme] + repeats


def readers_rule(readers: int | str) -> dict[str, object]:
    """The fields of a `Plan` for "blind", "all" or a number."""
    named, text = {"blind": Scheme.BLIND, "all": Scheme.EVERYONE}, str(readers).lower()
    if text in named:
        return {"scheme": named[text]}
    if text.isdecimal() and len(text) < 10:
        return {"scheme": Scheme.READERS, "readers": int(text)}
    raise ConcordError(f"The readers of a patch are 'blind', 'all' or a number, not '{readers}'.")


@dataclass(frozen=True)
class Campaign:
    uuid: str  # copies of a study share the study's, but not that of a campaign planned later
    plan: Plan
    team: tuple[int, ...]  # the ids of those who get queues
    first_round: int = 1  # patches that were read before it are read again
    margin_um: float | None = None  # the most that every patch can offer
    # By rater id as text: the onboarding run of those who were there before it changed for a hire.
    own_onboarding: Mapping[str, int] = field(default_factory=dict)

    def as_setting(self) -> dict[str, object]:
        return asdict(self)


@dataclass(frozen=True)
class OpenedPacket:
    """What takes a campaign's place in the study that an annotator's packets open as."""

    address: Address
    sequence: int  # that of the newest packet, which also says what is withdrawn
    withdrawn: Sequence[str]  # the uuids of readings that have left the queue
    digests: Mapping[str, str]  # of every packet that was opened, by its uuid
    # By class id as text: the class that a scored one counts as in practice.
    scored_as: Mapping[str, int] = field(default_factory=dict)

    def as_setting(self) -> dict[str, object]:
        return {"packet": {**vars(self), "address": self.address.model_dump()}}


def packet_of(settings: Settings) -> OpenedPacket | None:
    """None in a lead's study."""
    stored = settings.campaign.get("packet")
    return stored and OpenedPacket(**{**stored, "address": Address(**stored["address"])})


def campaign_of(settings: Settings) -> Campaign | None:
    """None before the first plan, and in an opened packet."""
    stored = dict(settings.campaign)
    if "plan" not in stored:
        return None
    plan = Plan(**{**stored["plan"], "scheme": Scheme(stored["plan"]["scheme"])})
    return Campaign(**{**stored, "plan": plan, "team": tuple(stored["team"])})


def required_campaign(settings: Settings) -> Campaign:
    if campaign := campaign_of(settings):
        return campaign
    raise ConcordError(
        "The study has no campaign yet.",
        Remedy(command="Plan one with 'concord campaign plan'.", window="Press “Deal queues”."),
    )


def blind_margin_um(settings: Settings) -> float:
    """The context to show annotators. A margin that only some patches have would mark them."""
    campaign = campaign_of(settings)
    most_um = campaign.margin_um if campaign else None
    return settings.margin_um if most_um is None else min(settings.margin_um, most_um)
