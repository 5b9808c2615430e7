"""A campaign of simulated raters, who reach it through packets or through logins of their own."""

from contextlib import contextmanager

import numpy as np

from napari_concord.api.study import around
from napari_concord.campaign.opened_packet import open_packet, results_name, write_results
from napari_concord.campaign.practice import practice_feedback
from napari_concord.campaign.queue import RaterQueue
from napari_concord.simulate.cells import scatter_cells
from napari_concord.simulate.raters import Habits, annotate
from napari_concord.store import Study, history
from napari_concord.store.editor import Editor
from napari_concord.store.qualification import candidates
from napari_concord.store.sent_back import comment_on
from tests.campaign.lab import SIDE_PX
from tests.postgres_server import own_login

MPP = 8.0  # so that a tiny picture covers as much tissue as one of the paper's patches
SIZE_PX = SIDE_PX, SIDE_PX


class Crew:
    """`skill` is each one's, by name, and can change between shifts."""

    def __init__(self, store, skill, folder):
        self.store, self.lead, self.skill, self.folder = store, around(store), dict(skill), folder
        self.rng = np.random.default_rng(0)
        self.cells = {p.id: scatter_cells(218, SIZE_PX, 3, self.rng) for p in store.patches()}
        # What each of them was shown.
        self.answers, self.comments, self.verdicts = {}, {}, {}

    def work(self, study, rater):
        queue, name = RaterQueue(study, rater), rater.name
        truth = {r.uuid: self.cells[r.patch_id] for r in self._readings_of(name)}
        if own := candidates(study).get(rater.id):
            self.verdicts[name] = own.standing
        while reading := queue.resume():
            if comment := comment_on(study, reading):
                self.comments.setdefault(name, []).append(comment)
            habits = Habits.from_skill(self.skill[name])
            seen = annotate(
                truth[reading.uuid], habits, self.rng, size_px=SIZE_PX, mpp=MPP, classes=3
            )
            editor = Editor(study, reading)
            editor.remove(editor.points["id"].copy())
            editor.add(np.add(seen.xy, (editor.patch.x, editor.patch.y)), seen.labels + 1)
            editor.finish()
            if practice_feedback(study, editor.reading, editor.patch, editor.points):
                self.answers[name] = self.answers.get(name, 0) + 1

    def points_of(self, name):
        done = (each for each in self._readings_of(name) if each.head)
        return {each.uuid: set(history.points_of(self.store, each)["id"]) for each in done}

    def _readings_of(self, name):
        return self.store.readings(rater_id=self.store.rater(name).id, with_trials=True)


class ByPacket(Crew):
    def shift(self):
        """Everyone does all that they have, and the lead takes it in."""
        (inbox := self.folder / f"inbox-{self.store.revision()}").mkdir()
        for packet in self.lead.campaign.packets(self.folder / "outbox").files.values():
            study, rater = open_packet(packet, folder=self.folder / "laptops")
            with study:
                self.work(study, rater)
                write_results(study, inbox / results_name(study))
        self.lead.campaign.merge(inbox)


class ByLogin(Crew):
    def __init__(self, store, skill, folder):
        super().__init__(store, skill, folder)
        self._urls = {}

    def shift(self):
        for name in (rater.name for rater in self.store.raters()):
            with self._at_work(name) as study:
                assert study.is_blind
                self.work(study, study.rater(name))
        self.lead.qualification.judge()

    @contextmanager
    def _at_work(self, name):
        if name not in self._urls:
            self._urls[name] = own_login(self.lead, name)
        with Study(self._urls[name]) as study:
            yield study
