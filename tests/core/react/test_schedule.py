from hypothesis import given
from hypothesis import strategies as st

from core.react.presets import resolve
from core.react.schedule import Schedule
from tests.support import tiny


@given(st.integers(2, 9), st.integers(1, 5), st.integers(1, 20), st.booleans())
def test_each_epoch_has_each_text_and_each_step_is_in_one_round(pairs, batch, round_size, balanced):
    training = {"batch_size": batch, "round_size": round_size, "balanced_batches": balanced}
    rows = tiny.examples(pairs)[1:]
    schedule = Schedule(rows, resolve({"training": training}))
    steps = range(schedule.total_steps)
    seen = [row for step in steps for row in schedule.batch(step)]
    for epoch in range(6):
        assert set(seen[epoch * len(rows) : (epoch + 1) * len(rows)]) == set(rows)
    rounds = [each for step in steps for each in schedule.round_at(step)]
    assert rounds == list(range(schedule.total_steps // 2, schedule.total_steps))


def test_excerpts_cover_a_text_and_batches_hold_both_labels():
    rows = tiny.examples(4, words=60)
    schedule = Schedule(
        rows, resolve({"training": {"excerpt_words": 20, "balanced_batches": True}})
    )
    batches = [schedule.batch(step) for step in range(schedule.clean_steps)]
    assert all({row.label for row in batch} == {0, 1} for batch in batches)
    parts = [row.text for batch in batches for row in batch if row.id == rows[0].id]
    assert " ".join(sorted(parts, key=rows[0].text.index)) == rows[0].text
