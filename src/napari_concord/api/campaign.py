"""A study's campaign: its sets, queues, packets and results."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from napari_concord.api.arguments import Names, Paths, name_list, path_list
from napari_concord.api.qualification import StudyQualification, judged
from napari_concord.api.study_base import StudyBase
from napari_concord.api.transaction import all_or_nothing
from napari_concord.campaign import conflicts, merging, opened_packet, packets, planning, sets
from napari_concord.campaign.conflicts import Conflict
from napari_concord.campaign.exam_scores import Precision, precision
from napari_concord.campaign.packets import WrittenPackets
from napari_concord.campaign.plan import Plan, campaign_of, readers_rule
from napari_concord.campaign.set_up import USUAL_CONTROLS_EACH, Shares, set_up
from napari_concord.campaign.status import CampaignStatus, campaign_status, caught_up
from napari_concord.model.errors import ConcordError
from napari_concord.model.reporting import current_progress, tell
from napari_concord.store import Study as Store


class StudyCampaign:
    """What `study.campaign` offers. Whatever a rater has seen or been sent stays theirs."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def set_up(
        self,
        raters: Names,
        *,
        anchor: str,
        min_controls: int = USUAL_CONTROLS_EACH,
        pass_mark: float | None = None,
    ) -> Shares:
        """Start a blind campaign in one step: add the people, split the patches and deal.

        With a `pass_mark`, everyone but the anchor must qualify first. Returns how the controls
        are used; `status().to_do` says what comes next.
        """
        with all_or_nothing(self._store):
            shares, notices = set_up(
                self._store, name_list(raters), anchor, min_controls, pass_mark
            )
        tell(*notices)
        return shares

    def precision(self, controls: int) -> Precision:
        """The `width` of the 95% interval that so many controls give a rater's score."""
        if controls < 1:
            raise ConcordError("A score needs at least one control.")
        with self._store.connection():
            return precision(self._store, controls)

    def split(
        self,
        *,
        control: float | None = None,
        validation: float = 0.1,
        test: float = 0.0,
        seed: int = 0,
        redo: bool = False,
    ) -> sets.SetSizes:
        """Give a set to each patch that has none, keeping patients and slides together.

        A size below 1 is a share of all patches, and any other a number of them; the rest is for
        training. With `redo`, patches that nobody has read or been sent lose their set first.
        """
        with self._changing_sets():
            return sets.split(
                self._store, control=control, validation=validation, test=test, seed=seed, redo=redo
            )

    def make_controls(self, patches: Names = (), *, read_by: str | None = None) -> sets.SetSizes:
        """Make controls of the named patches, and of those that a rater finished.

        A validation or test patch keeps its set unless it is named.
        """
        with self._changing_sets():
            sizes, notices = sets.make_controls(self._store, name_list(patches), read_by)
        tell(*notices)
        return sizes

    def plan(
        self,
        raters: Names = (),
        *,
        anchor: str | None = None,
        control_rate: float | None = None,
        onboarding: int | None = None,
        repeat_rate: float | None = None,
        readers: int | str | None = None,
        prefill: bool | None = None,
        seed: int | None = None,
        min_controls: int | None = None,
    ) -> None:
        """Deal the queues, or deal them again. A rule that is left out stays as it was.

        `raters` join the team; with none, a first plan takes all the study's people. `readers` is
        "blind" (as each patch's set says), "all", or how many read each patch. Naming only people
        with no work leaves the others' queues in their order, and gives `onboarding` to them alone.
        """
        rules: dict[str, Any] = {
            "control_rate": control_rate,
            "onboarding": onboarding,
            "repeat_rate": repeat_rate,
            "seed": seed,
            "min_controls": min_controls,
        }
        given = {name: value for name, value in rules.items() if value is not None}
        given |= {} if readers is None else readers_rule(readers)
        with all_or_nothing(self._store):
            old = campaign_of(self._store.settings)
            plan = replace(old.plan if old else Plan(), **given)
            planning.plan_campaign(self._store, plan, name_list(raters), anchor, prefill)

    def offer_prefill(self, offered: bool) -> None:
        """Whether raters get a model's proposals. The queues, and packets that are out, stay."""
        with all_or_nothing(self._store):
            self._store.configure(prefill=bool(offered))

    def status(
        self, round: int | None = None, *, since: CampaignStatus | None = None
    ) -> CampaignStatus:
        """The rules, sets, flagged patches, conflicts, warnings, `to_do` list and `raters`.

        Given an earlier status as `since`, only what annotators' work changes is read again.
        """
        return caught_up(self._store, since) if since else campaign_status(self._store, round)

    def pause(self, rater: str, *, hand_over: bool = False) -> int:
        """Stop serving a rater. With `hand_over`, what they have not finished goes to the others.

        Returns how many patches left their queue. Their points are kept.
        """
        with all_or_nothing(self._store):
            return planning.pause(self._store, rater, hand_over=hand_over)

    def resume(self, rater: str) -> None:
        """Serve a paused rater again, with an even share of what is left."""
        with all_or_nothing(self._store):
            planning.resume(self._store, rater)

    def new_round(self, *, again: bool = False) -> int:
        """Start a round with the unread patches or, with `again`, all. Returns its number."""
        with all_or_nothing(self._store):
            return planning.new_round(self._store, again=again)

    def packets(
        self,
        folder: str | os.PathLike[str],
        raters: Names = (),
        *,
        patches: int | None = None,
        only_new: bool = False,
    ) -> WrittenPackets:
        """Write the unfinished part of each queue, or of those of `raters`, to a file in `folder`.

        `patches` limits each packet to the queue's next so many. `only_new` leaves out what an
        earlier packet held. No file is overwritten, and each is written whole or not at all.
        """
        judged(self._store)
        written = packets.write_packets(
            self._store,
            Path(folder),
            name_list(raters),
            patches=patches,
            only_new=only_new,
            progress=current_progress(),
        )
        tell(*written.notices)
        return written

    def merge(self, results: Paths) -> merging.Merged:
        """Take in results files, or folders of them: all, or none if any is refused."""
        with all_or_nothing(self._store):
            merged = merging.merge_results(self._store, path_list(results), current_progress())
            judged(self._store)
        tell(*merged.notices)
        return merged

    def conflicts(self) -> list[Conflict]:
        """The readings that were edited in two places, each with its `versions`."""
        return conflicts.conflicts(self._store)

    def keep_versions(self, versions: Names) -> None:
        """Settle conflicts by the `id` of the version to count. The others stay in the log."""
        with all_or_nothing(self._store):
            conflicts.keep_versions(self._store, name_list(versions))

    def save_results(self, path: str | os.PathLike[str]) -> int:
        """In an opened packet, write all the work so far. Returns how many patches are done."""
        return opened_packet.write_results(self._store, Path(path))

    @contextmanager
    def _changing_sets(self) -> Iterator[None]:
        with all_or_nothing(self._store):
            yield
        tell(*sets.leak_notices(self._store.patches()))


class CampaignActions(StudyBase):
    @property
    def campaign(self) -> StudyCampaign:
        """Sets, queues, packets and results."""
        return StudyCampaign(self._store)

    @property
    def qualification(self) -> StudyQualification:
        """Practice and a blind test, before anyone gets paid work."""
        return StudyQualification(self._store)

    @classmethod
    def open_packet(cls, path: str | os.PathLike[str]) -> Self:
        """Open a packet as its annotator's own study, with the work done on this computer."""
        study = object.__new__(cls)
        study._store, _ = opened_packet.open_packet(Path(path), current_progress())
        return study
