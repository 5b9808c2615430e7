"""Which readings give each patch its labels, and why the others do not."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import chain

from napari_concord.adjudication.ballot import one_each
from napari_concord.adjudication.progress import (
    RATER_NAME,
    AdjudicationState,
    adjudicated_rater,
    progress_by_patch,
)
from napari_concord.agreement.selection import CONSENSUS
from napari_concord.detector.study_data import StudyExamples
from napari_concord.model.entities import Kind, PatchSet, Rater, Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.names import folded
from napari_concord.model.reporting import tell
from napari_concord.model.words import counted, listed
from napari_concord.store import Study
from napari_concord.store.decisions import rejected_uuids
from napari_concord.store.exporting import rounds_text
from napari_concord.store.groups import group_readings
from napari_concord.store.history import stream_whole
from napari_concord.store.scoreboard import Scoreboard


class Rule(StrEnum):
    """The values are written to a data set's manifest."""

    TRAINING = "training"
    CONSENSUS = CONSENSUS
    ADJUDICATED = RATER_NAME
    BEST = "best"
    RATER = "rater"


class Use(StrEnum):
    LABELS = "labels"
    VOTES = "votes only"
    LEFT_OUT = "left out"


_LABELS = {
    Rule.TRAINING: "those that training a model takes",
    Rule.CONSENSUS: "the consensus",
    Rule.ADJUDICATED: "the adjudicated reference",
    Rule.BEST: "the best rater's on each patch",
    Rule.RATER: "those of '{}'",
}
_NOT_CHOSEN = {
    Rule.TRAINING: "another reading of the patch ranks higher",
    Rule.CONSENSUS: "only people vote",
    Rule.ADJUDICATED: "not the adjudicated reference",
    Rule.BEST: "not the best rater's",
    Rule.RATER: "not the chosen rater's",
}
_NOT_IN_GROUP = "not in the conformity group"
_NO_LABELS = {
    Rule.ADJUDICATED: "the patch is not adjudicated",
    Rule.BEST: "nobody who read the patch has a conformity",
    Rule.RATER: "the chosen rater has not finished the patch",
}


@dataclass(frozen=True)
class Request:
    """What the user chose. `raters` and `round` narrow the readings before `labels` applies."""

    labels: str | None = None
    raters: Sequence[str] = ()
    round: int | None = None
    group: str | None = None


@dataclass(frozen=True)
class Source:
    """One set of labels for a patch: a reading's points, or the majority of several."""

    readings: Sequence[Reading]
    by_vote: bool = False

    @property
    def round(self) -> int:
        return max(each.round for each in self.readings)

    @property
    def assisted(self) -> bool:
        return any(each.assisted for each in self.readings)


@dataclass
class Choice:
    rule: Rule
    rater: Rater | None  # whose readings, where they are one rater's
    readings: list[Reading]  # all that anyone has begun
    sources: dict[int, list[Source]] = field(default_factory=dict)  # by patch id
    voters: dict[int, list[Reading]] = field(default_factory=dict)  # likewise; one for each person
    reasons: dict[str, str] = field(default_factory=dict)  # by uuid: why it gives no labels

    @property
    def labelling(self) -> list[Reading]:
        return [each for each in self.readings if each.uuid not in self.reasons]

    def notices(self) -> list[str]:
        """Which readings went in, and which did not."""
        whose = _LABELS[self.rule].format(self.rater and self.rater.name)
        taken = f"The labels are {whose}, from {rounds_text(self.labelling)}."
        return [taken, *[f"Not taken as labels: {self.reasons_text()}."] * bool(self.reasons)]

    def use(self, reading: Reading) -> Use:
        if reading.uuid not in self.reasons:
            return Use.LABELS
        voters = self.voters.get(reading.patch_id, ())
        return Use.VOTES if any(each.uuid == reading.uuid for each in voters) else Use.LEFT_OUT

    def leave_out(self, reason: str, applies: Callable[[Reading], object]) -> None:
        """A reading keeps the first reason that it is given."""
        self.reasons |= {each.uuid: reason for each in self.labelling if applies(each)}

    def reasons_text(self) -> str:
        """Such as "12 readings (a control), 1 reading (not finished)"."""
        tally = Counter(self.reasons.values()).most_common()
        return ", ".join(f"{counted(count, 'reading')} ({reason})" for reason, count in tally)


def choose(study: Study, request: Request, barred: Mapping[int, str]) -> Choice:
    """Refuses a choice that leaves nothing. `barred` says, by id, why a patch stays out."""
    study.refuse_damaged_rows()
    with study.connection():
        states = [State.FINISHED, State.OPEN, State.UNUSABLE]
        begun = study.readings(state=states, with_rejected=True)
        choice = Choice(*_rule(study, request.labels), begun)
        kinds = {each.id: each.kind for each in study.raters()}
        _narrow(study, choice, request, barred, kinds)
        usable = choice.labelling
        sources = list(_sources(study, choice, request, kinds))
    for source in sources:
        choice.sources.setdefault(source.readings[0].patch_id, []).append(source)
    people = _by_patch(each for each in usable if kinds[each.rater_id] == Kind.PERSON)
    for patch_id, own in choice.sources.items():
        voted = own[0].by_vote
        choice.voters[patch_id] = list(own[0].readings) if voted else one_each(people[patch_id])
    taken = {each.uuid: each for source in sources for each in source.readings}
    authors = {(each.patch_id, each.rater_id) for each in taken.values()}
    if choice.rule in _NO_LABELS:
        choice.leave_out(_NO_LABELS[choice.rule], lambda r: r.patch_id not in choice.sources)
    choice.leave_out(
        "the rater's reading of another round was taken",
        lambda r: r.uuid not in taken and (r.patch_id, r.rater_id) in authors,
    )
    choice.leave_out(_NOT_CHOSEN[choice.rule], lambda r: r.uuid not in taken)
    if not sources:
        why = f"Left out: {choice.reasons_text()}." if begun else "Finish or import some."
        raise ConcordError(f"{study.label} has no readings to take labels from. {why}")
    _tell_of_stale(study, choice)
    return choice


def choose_for_points(study: Study, request: Request) -> Choice:
    """For an export that has no splits: of every patch, or else of a group's alone."""
    others = (p.id for p in study.patches() if request.group and p.set != PatchSet.TRAIN)
    return choose(study, request, dict.fromkeys(others, _NOT_IN_GROUP))


def _rule(study: Study, labels: str | None) -> tuple[Rule, Rater | None]:
    """As with the anchor, a rater who is called "consensus" or "best" is meant by that word."""
    if labels is None:
        return Rule.TRAINING, None
    word, raters = folded(labels), {folded(each.name): each for each in study.raters()}
    if word == Rule.ADJUDICATED and (reference := adjudicated_rater(study)):
        return Rule.ADJUDICATED, reference
    if word in raters:
        return Rule.RATER, raters[word]
    if word in (Rule.CONSENSUS, Rule.BEST):
        return Rule(word), None
    if word == Rule.ADJUDICATED:
        raise ConcordError(
            f"No patch of {study.label} has been adjudicated.",
            Remedy(
                "Run 'concord adjudicate' first, or give --labels consensus.",
                "Adjudicate in the Review dock first, or choose the consensus.",
                "labels",
            ),
        )
    raise ConcordError(
        f"There are no labels called '{labels}'. Choose 'consensus', 'adjudicated', 'best', or "
        f"one of the raters: {listed(each.name for each in raters.values()) or 'there are none'}."
    )


def _narrow(
    study: Study,
    choice: Choice,
    request: Request,
    barred: Mapping[int, str],
    kinds: Mapping[int, Kind],
) -> None:
    """Leave out the readings that may neither give labels nor vote."""
    sets = {patch.id: patch.set for patch in study.patches()}
    choice.reasons |= {r.uuid: barred[r.patch_id] for r in choice.readings if r.patch_id in barred}
    choice.leave_out("the patch is excluded", lambda r: r.patch_id not in sets)
    rejected = rejected_uuids(study)
    choice.leave_out("rejected", lambda r: r.uuid in rejected)
    choice.leave_out("marked unusable", lambda r: r.state == State.UNUSABLE)
    choice.leave_out("not finished", lambda r: r.state != State.FINISHED)
    choice.leave_out("a repeat", lambda r: r.repeat)
    named = choice.rater.id if choice.rater else None
    choice.leave_out("a model's", lambda r: kinds[r.rater_id] == Kind.MODEL and r.rater_id != named)
    if asked := {study.rater(name).id for name in request.raters}:
        choice.leave_out("another rater's", lambda r: r.rater_id not in (*asked, named))
    if request.round is not None:
        # One adjudicated reading serves every round.
        timeless = named if choice.rule == Rule.ADJUDICATED else None
        choice.leave_out(
            "of another round", lambda r: r.round != request.round and r.rater_id != timeless
        )
    if request.group is not None:
        members = group_readings(study, request.group)
        uuids, patch_ids = {r.uuid for r in members}, {r.patch_id for r in members}
        # With other labels than its own, a group still chooses the patches.
        choice.leave_out(
            _NOT_IN_GROUP,
            lambda r: (
                sets[r.patch_id] == PatchSet.TRAIN
                and r.uuid not in uuids
                and not (r.rater_id == named and r.patch_id in patch_ids)
            ),
        )
    usable = choice.labelling
    for reading, points in zip(usable, stream_whole(study, usable), strict=True):
        if points is None:
            choice.reasons[reading.uuid] = "damaged"


def _sources(
    study: Study, choice: Choice, request: Request, kinds: Mapping[int, Kind]
) -> Iterable[Source]:
    usable = choice.labelling
    if choice.rule == Rule.TRAINING:
        return _as_in_training(study, usable, grouped=request.group is not None)
    if choice.rule == Rule.ADJUDICATED:
        begun = progress_by_patch(study).values()
        uuids = {each.reading.uuid for each in begun}
        return (Source([each]) for each in usable if each.uuid in uuids)
    if choice.rater:
        return _highest(usable, {choice.rater.id: 0})
    people = [each for each in usable if kinds[each.rater_id] == Kind.PERSON]
    if choice.rule == Rule.BEST:
        return _highest(people, _conformities(study))
    return (Source(one_each(own), by_vote=True) for own in _by_patch(people).values())


def _as_in_training(study: Study, usable: Sequence[Reading], grouped: bool) -> Iterable[Source]:
    """What training learns from, and on the other sets what it is scored against."""
    examples = StudyExamples(study, usable)
    if grouped:
        learned = [r for r in usable if examples.patches[r.patch_id].set == examples.training_set]
    else:
        trusted = examples.trusted(examples.training_set, study.settings.anchor_id)
        learned = list(chain.from_iterable(trusted))
    yield from (Source([each]) for each in learned)
    for other in (PatchSet.VALIDATION, PatchSet.TEST, PatchSet.CONTROL):
        for deciding in map(examples.deciding, examples.trusted(other)):
            yield Source(deciding, by_vote=len(deciding) > 1)


def _highest(readings: Sequence[Reading], ranks: Mapping[int, float]) -> Iterable[Source]:
    """On each patch, the latest reading by the rater of the highest rank."""
    for own in _by_patch(each for each in readings if each.rater_id in ranks).values():
        yield Source([max(own, key=lambda r: (ranks[r.rater_id], -r.rater_id, r.round))])


def _conformities(study: Study) -> dict[int, float]:
    """By rater id. The anchor is above everyone, as in the conformity groups."""
    board = Scoreboard.load(study)
    scores, ids = board.scores, {each.name: each.id for each in study.raters()}
    tell(*board.notices)
    scored = scores.raters.dropna(subset="mf1")
    ranks = {ids[name]: mf1 for name, mf1 in zip(scored["rater"], scored["mf1"], strict=True)}
    return ranks | ({ids[scores.anchor]: float("inf")} if scores.anchor in ids else {})


def _by_patch(readings: Iterable[Reading]) -> defaultdict[int, list[Reading]]:
    found = defaultdict(list)
    for reading in readings:
        found[reading.patch_id].append(reading)
    return found


def _tell_of_stale(study: Study, choice: Choice) -> None:
    adjudicated = [each.patch_id for each in choice.labelling if each.based_on]
    if not adjudicated:
        return
    progress = progress_by_patch(study)
    states = (progress[id_].status for id_ in adjudicated if id_ in progress)
    if stale := sum(state == AdjudicationState.STALE for state in states):
        tell(
            Message(
                f"Readings have changed since the adjudication of {counted(stale, 'patch')}.",
                Remedy("'concord adjudication' lists them.", "The Review dock lists them."),
            )
        )
