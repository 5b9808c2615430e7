"""Testing annotators before they get paid work."""

import pandas as pd

from napari_concord.api.arguments import Names, name_list
from napari_concord.api.transaction import all_or_nothing
from napari_concord.campaign import planning, qualifying
from napari_concord.campaign.exam_scores import USUAL_PASS_MARK, Outlook
from napari_concord.campaign.practice import score_text
from napari_concord.campaign.standings import standings
from napari_concord.model.reporting import tell
from napari_concord.store import Study as Store
from napari_concord.store import qualification as stored


class StudyQualification:
    """What `study.qualification` offers. Every step is logged, with its figures and reason."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def preview(
        self,
        pass_mark: float | None = None,
        *,
        practice: int | Names | None = None,
        test_patches: int | None = None,
        test: Names | None = None,
        anchor: str | None = None,
    ) -> Outlook:
        """What the `team` would have scored on this test, and how often it would be wrong.

        The arguments are those of `set`. Nothing changes.
        """
        with self._store.connection():
            anchor_id = qualifying.anchor_for(self._store, anchor)
            rules = self._rules(pass_mark, practice, test_patches, test, anchor_id)
            return qualifying.outlook_of(self._store, rules, anchor_id)

    def set(
        self,
        pass_mark: float | None = None,
        *,
        practice: int | Names | None = None,
        test_patches: int | None = None,
        test: Names | None = None,
        anchor: str | None = None,
        keep_team: str | None = None,
    ) -> Outlook:
        """From now on, nobody gets paid work until they reach `pass_mark`, or are overridden.

        `practice` names patches, or says how many controls to take. Each test draws `test_patches`
        from those named in `test`, or else from the other controls. What is left out stays as it
        was; at first it is 0.7, 5 and 20. `keep_team` is a reason to spare the present team.
        """
        store = self._store
        with all_or_nothing(store):
            if (anchor_id := qualifying.anchor_for(store, anchor)) != store.settings.anchor_id:
                store.configure(anchor_id=anchor_id)
                planning.deal_again(store)
            rules = self._rules(pass_mark, practice, test_patches, test, anchor_id)
            notices = qualifying.set_rules(store, rules, keep_team)
        tell(*notices)
        return qualifying.outlook_of(store, rules, anchor_id)

    def add(self, raters: Names) -> None:
        """Put people on the team, with their practice and test. No other queue changes."""
        with all_or_nothing(self._store):
            qualifying.add_candidates(self._store, name_list(raters))

    def judge(self) -> list[str]:
        """Deal the tests that are ready, and judge those that are done. Returns who was judged.

        Merging results and writing packets do this too. Whoever passes is dealt work that is in
        nobody's queue.
        """
        with all_or_nothing(self._store):
            qualifying.required_rules(self._store)
            return judged(self._store)

    def candidates(self) -> pd.DataFrame:
        """Columns: rater, standing, attempt, patches, mf1, low, high, pass_mark, close, note.

        The standing is waiting, testing, passed, failed or overridden. `close` says that the
        interval holds the mark, so that `extend` is worth its while.
        """
        return standings(self._store).table.reset_index(drop=True)

    def extend(self, rater: str, patches: int | None = None) -> int:
        """Add fresh patches to a judged test, and judge all together. Returns how many."""
        with all_or_nothing(self._store):
            return qualifying.extend(self._store, rater, patches)

    def retake(self, rater: str) -> None:
        """Start a new test on fresh patches. Any paid work waits for its verdict."""
        with all_or_nothing(self._store):
            qualifying.retake(self._store, rater)

    def override(self, raters: Names, reason: str) -> None:
        """Let people work who have not passed."""
        with all_or_nothing(self._store):
            qualifying.override(self._store, name_list(raters), reason)

    def end(self, reason: str) -> None:
        """Require no test any more. Whoever has not passed is overridden, for this reason."""
        with all_or_nothing(self._store):
            qualifying.end(self._store, reason)

    def _rules(
        self,
        pass_mark: float | None,
        practice: int | Names | None,
        test_patches: int | None,
        test: Names | None,
        anchor_id: int,
    ) -> stored.Qualification:
        if pass_mark is None:
            pass_mark = stored.pass_mark(self._store) or USUAL_PASS_MARK
        shown = practice if practice is None or isinstance(practice, int) else name_list(practice)
        pool = None if test is None else name_list(test)
        return qualifying.rules_for(self._store, pass_mark, shown, test_patches, pool, anchor_id)


def judged(store: Store) -> list[str]:
    """Move any qualification on, and tell of each verdict. Returns whose they are."""
    if stored.qualification_of(store) is None:
        return []
    verdicts, names = planning.examine(store), {each.id: each.name for each in store.raters()}
    for each in verdicts:
        assert each.result
        close = " That is too close to call." * each.result.is_close
        tell(f"'{names[each.rater_id]}' {each.standing}, with {score_text(each.result)}.{close}")
    return [names[each.rater_id] for each in verdicts]
