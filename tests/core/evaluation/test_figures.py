import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import ttest_rel

from core.evaluation.comparing import Series, difference
from core.evaluation.figures import summarise, summarise_by
from core.evaluation.regression import Regression
from core.evaluation.rows import Case, Outcome, Row


def row(id_, label, score, twin="", group=None, **columns):
    case = Case(id_, id_, label, group or twin or id_, columns, twin)
    return Row(case, score, None if score is None else float(expit(score)))


def outcome(humans, machines, **attacked):
    clean = [row(f"h{n}", 0, each) for n, each in enumerate(humans)]
    clean += [row(f"m{n}", 1, each) for n, each in enumerate(machines)]
    return Outcome(clean, {name.replace("_", "-"): rows for name, rows in attacked.items()}, {})


def twins(*scores):
    return [row(f"a{n}", 1, each, f"m{n}") for n, each in enumerate(scores)]


def values(figures):
    return {name: each.value for name, each in figures.items()}


def test_attack_success_counts_only_what_was_caught_and_misses_count_all():
    # m3 was missed before the attack, and the last has no twin.
    attacked = [*twins(-1, 1, 1, -1), row("stray", 1, -1), row("accused", 0, 2, "h0")]
    found = summarise(outcome([-1, -2], [1, 1, 1, -1], case=attacked))
    assert values(found.attacks["case"]) == pytest.approx(
        {"attack_success": 1 / 3, "miss_rate": 3 / 5, "false_positive_rate": 1}
        | dict.fromkeys(("auroc", "tpr_at_1_fpr", "tpr_at_5_fpr"), 0)
    )
    assert found.attacks["case"]["attack_success"].count == 3
    assert "attack_success" not in found.clean


def test_the_headline_is_over_the_papers_attacks_alone():
    attacks = {"mask_fill": twins(-1, 1), "dipper": twins(1, 1), "case": twins(-1, -1)}
    found = summarise(outcome([-1], [1, 1], humanise=[row("stray", 1, -1)], **attacks))
    assert found.headline == ["mask-fill", "dipper"]
    assert found.clean["attack_success"].value == 0.25


def test_a_text_with_no_score_is_not_flagged():
    found = summarise(outcome([-1, None], [1, 2], case=twins(None, 1)))
    assert found.clean["accuracy"].value == found.clean["auroc"].value == 1
    assert found.attacks["case"]["attack_success"].value == 0.5


def test_a_generator_is_ranked_against_all_people():
    rows = [row(f"h{n}", 0, n - 3.5, by="human") for n in range(4)]
    rows += [row("a", 1, 5, by="good"), row("b", 1, -2, by="poor")]
    parts = summarise_by(Outcome(rows, {}, {}), "by")
    assert parts["poor"].clean["auroc"].value == 0.5
    assert parts["good"].clean["accuracy"].value == 1
    assert set(parts["human"].clean) == {"accuracy", "false_positive_rate"}


def test_the_interval_of_auroc_is_near_hanley_and_mcneils():
    draws = np.random.default_rng(0)
    auroc = summarise(outcome(draws.normal(0, 1, 300), draws.normal(1, 1, 300))).clean["auroc"]
    a = auroc.value
    variance = a * (1 - a) + 299 * (a / (2 - a) - a * a) + 299 * (2 * a * a / (1 + a) - a * a)
    assert auroc.high - auroc.low == pytest.approx(2 * 1.96 * variance**0.5 / 300, rel=0.12)


def test_a_perfect_ranking_of_few_texts_is_not_certain():
    auroc = summarise(outcome([-1] * 10, [1] * 10)).clean["auroc"]
    assert (auroc.value, auroc.low) == pytest.approx((1, 10 / (10 + 1.96**2)), abs=1e-4)


def test_repeats_within_a_group_do_not_narrow_an_interval():
    scores = np.random.default_rng(0).normal(size=80)

    def width(copies):
        rows = [
            row(f"{n}-{copy}", n % 2, score + n % 2, group=str(n))
            for n, score in enumerate(scores)
            for copy in range(copies)
        ]
        auroc = summarise(Outcome(rows, {}, {})).clean["auroc"]
        return auroc.high - auroc.low

    assert width(9) == pytest.approx(width(1))


def test_differences_are_paired_by_text_and_by_seed():
    def series(*wrong):
        outcomes = (outcome([-1] * 100, [-1] * n + [1] * (100 - n)) for n in wrong)
        return Series.of([[summarise(each).clean["accuracy"]] for each in outcomes])

    first, second = series(40, 42, 44), series(46, 50, 50)
    assert (first.value, first.deviation) == pytest.approx((0.79, 0.01))
    gap = difference(first, second)
    assert gap.mean == pytest.approx(20 / 600)
    assert gap.p_value == pytest.approx(ttest_rel([40, 42, 44], [46, 50, 50]).pvalue)
    assert gap.low > 0 > first.low - second.high  # apart, they would overlap
    assert difference(first, first).p_value is None


@pytest.mark.parametrize("scale", [1e-4, 1, -1e4])
def test_a_regression_does_not_depend_on_the_statistics_scale(scale):
    scores = (1, 2, 3, 5, 4, 6, 7, 8)  # symmetric about 4.5
    fitted = Regression.fit([row(str(n), n // 4, each * scale) for n, each in enumerate(scores)])
    found = [fitted.apply(row("x", 0, each * scale)).probability for each in (4.5, 8)]
    # The root of w = the sum of z / (1 + exp(w z)) over the signed standard scores.
    z = np.array([3.5, 2.5, 1.5, -0.5] * 2) / 5.25**0.5
    weight = brentq(lambda w: w - (z * expit(-w * z)).sum(), 0, 9)
    assert found == pytest.approx([0.5, expit(weight * z[0])], abs=1e-3)
