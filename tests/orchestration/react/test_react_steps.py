"""The algorithm's order, with the real services in this process."""

from types import SimpleNamespace

import numpy as np
import pytest

from actors import messages
from actors.parties import SERVICES
from actors.service import Setup
from core.errors import HopelessRunError
from core.react.schedule import Schedule
from core.texts.records import HUMAN
from orchestration.react.journal import Journal
from orchestration.react.steps import Steps
from tests.support import tiny


class Member:
    def __init__(self, role, setup, log):
        self.role, self.log, self.service = role, log, SERVICES[role](setup)
        self.service.handle(messages.Start(0, None))

    def send(self, message):
        reply = self.service.handle(message)
        self.log.append(SimpleNamespace(event="sent", role=self.role, message=message, reply=reply))

        def result():
            self.log.append(SimpleNamespace(event="awaited", role=self.role, message=message))
            return reply

        return SimpleNamespace(result=result)

    def ask(self, message):
        return self.send(message).result()


def train(folders, watch=lambda *_: None, **changes):
    training = {"clean_epochs": 1, "adversarial_epochs": 2}
    settings = tiny.settings(folders, training=training, **changes)
    schedule, journal, log = Schedule(tiny.examples(6), settings), Journal(), []
    texts = [example.text for example in schedule.examples]
    team = {
        role: Member(
            role, Setup(settings, folders.get(role), 1, 0, schedule.total_steps, texts), log
        )
        for role in SERVICES
    }
    steps = Steps(team, schedule, settings, journal)
    for step in range(schedule.total_steps):
        watch(step, team, schedule)
        (steps.clean if step < schedule.clean_steps else steps.adversarial)(step)
    steps.settle()
    return SimpleNamespace(journal=journal, log=log, team=team, schedule=schedule)


def sent(run, kind):
    return [each for each in run.log if each.event == "sent" and isinstance(each.message, kind)]


@pytest.fixture(scope="module")
def run(folders):
    return train(folders)


def test_a_step_follows_the_paper_and_overlaps_what_it_may(run):
    events = [(each.event, type(each.message).__name__, each.message.step) for each in run.log]
    assert [name for event, name, step in events if event == "sent" and step == 6] == [
        "Direction", "Shortlist", "Rate", "ChooseAnchors", "RewriteTexts",
        "Label", "Imitate", "Harden", "AddRewrites",
    ]  # fmt: skip
    assert events.index(("sent", "Harden", 6)) < events.index(("awaited", "Imitate", 6))
    assert events.index(("awaited", "RewriteTexts", 9)) < events.index(("awaited", "Harden", 8))


def test_the_attacker_learns_one_label_for_each_rewrite(run):
    asked, taught = sent(run, messages.Label), sent(run, messages.Imitate)
    assert [each.message.step for each in asked] == list(range(6, 18))
    assert [each.reply for each in asked] == [each.message.labels for each in taught]
    assert {type(label) for each in asked for label in each.reply} == {int}
    with pytest.raises(TypeError, match="doesn't answer Rate"):
        run.team["target"].service.answer(messages.Rate(18, ["oak1"]))


def test_rewrites_join_the_pool(run):
    passed = [row.rewrite for row in run.journal.rewrite_rows() if row.rewrite]
    assert len(passed) > 12
    assert run.team["pool"].service.pool.texts[12:] == passed


def test_exact_anchors_are_the_extremes_of_the_whole_pool(folders):
    expected = []

    def watch(step, team, schedule):
        if schedule.round_at(step):
            texts = team["pool"].service.pool.texts
            margins = team["surrogate"].service.learner.classifier.score(texts)
            expected.append((texts[np.argmin(margins)], texts[np.argmax(margins)]))

    run = train(folders, watch, pool={"exact": True})
    used = [each.message.anchors[0] for each in sent(run, messages.RewriteTexts)]
    assert [(pair.human, pair.machine) for pair in used] == expected


@pytest.mark.parametrize(("strategy", "pairs"), [("direct", 0), ("examples", 3)])
def test_other_prompting_strategies(folders, strategy, pairs):
    run = train(folders, prompt={"strategy": strategy, "pairs": 3})
    rounds = [each.message.anchors for each in sent(run, messages.RewriteTexts)]
    humans = {each.text for each in run.schedule.examples if each.label == HUMAN}
    assert [len(anchors) for anchors in rounds] == [pairs] * 4
    assert all(p.human in humans and p.machine not in humans for each in rounds for p in each)
    assert (rounds[0] != rounds[1]) == bool(pairs)
    assert not sent(run, messages.Rate)


def test_a_run_whose_rewrites_mostly_fail_says_so(folders):
    with pytest.raises(HopelessRunError, match=r"refused 18 of 18 rewrites \(off-topic"):
        train(folders, gate={"min_shared_topic": 1.0})


def test_refused_texts_are_trained_on_alone(folders):
    run = train(folders, gate={"min_shared_topic": 1.0, "max_refused": 1.0})
    last = run.journal.steps[-1]
    assert (last.step, last.rewrites, last.pbc_loss, last.surrogate_loss) == (17, 0, 0, None)
    assert last.target_loss > 0
