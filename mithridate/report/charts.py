"""Where one value stands among others. Places are percentages of a chart's width."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from core.detection.calibration import Calibration, band_name, band_of
from core.detection.results import Result
from core.detection.verdicts import Rule
from mithridate.report.wording import percent

_BINS = 50
_MARGIN = 4
# Of each of D3M's measures: its name, and the side on which a machine's text tends to lie.
_MEASURES = {"quality": ("Quality", "left"), "density": ("Density", "right")}


@dataclass(frozen=True)
class Chart:
    caption: str
    own: float  # the text's place
    ticks: list[tuple[float, str]]
    bars: str = ""  # an SVG path, 100 wide and 100 high
    cut: float | None = None  # where flagging begins
    off_scale: bool = False


def standing(result: Result, rule: Rule) -> Chart | None:
    """Among human texts. A text with no p-value can't be compared with them."""
    calibration = rule.calibration
    if not calibration or result.p_value is None or result.score is None:
        return None
    if result.words > calibration.section_words:
        return _by_p_value(result.p_value, rule.rate if _goes_by_rate(result, rule) else None)
    band = band_of(result.words)
    assert band
    humans = calibration.scores[band]
    as_high = calibration.count_as_high(band, result.score)
    cut = None
    if rule.threshold is not None:
        cut = math.log(rule.threshold / (1 - rule.threshold))
    elif _goes_by_rate(result, rule):
        cut = _highest_unflagged(calibration, band, rule.rate)
    caption = (
        f"Of {len(humans):,} human texts of {band_name(band)}, "
        f"{f'{as_high:,}' if as_high else 'none'} scored as high as this one. "
        "The bars are their scores, and further right is more machine-like."
    )
    return _histogram(caption, humans, result.score, cut)


def perturbations(result: Result) -> list[Chart]:
    """Among the reworded copies that D3M and DetectGPT make."""
    return [
        _histogram(
            f"{title}: the bars are {len(values):,} slightly reworded copies. "
            f"A machine's text tends to lie further {side} of its copies than a person's.",
            values,
            result.parts[name],
        )
        for name, (title, side) in _MEASURES.items()
        if (values := result.parts.get(f"perturbed_{name}"))
    ]


def _goes_by_rate(result: Result, rule: Rule) -> bool:
    return rule.threshold is None and rule.could_flag(result)


def _highest_unflagged(calibration: Calibration, band: int, rate: float) -> float:
    def flags_above(score: float) -> bool:
        return calibration.p_value(band, math.nextafter(score, math.inf)) <= rate

    scores = calibration.scores[band]
    return scores[bisect_left(scores, True, key=flags_above)]


def _by_p_value(p_value: float, rate: float | None) -> Chart:
    """A long text's score is a mean, which would hide the one section that stands out."""
    decades = max(3, math.ceil(-math.log10(min(p_value, rate or 1))))
    place = _scale(0, decades)
    caption = (
        "This text is long, so it was judged in sections. At most about "
        f"{percent(p_value)} of human texts would stand out as far. The scale is that share."
    )
    ticks = [(place(each), percent(10**-each)) for each in range(decades + 1)]
    cut = place(-math.log10(rate)) if rate else None
    return Chart(caption, place(-math.log10(p_value)), ticks, cut=cut)


def _histogram(
    caption: str, values: Sequence[float], own: float, cut: float | None = None
) -> Chart:
    low, high = min(values), max(values)
    reach = high - low or abs(own - low) or 1
    if cut is not None:
        low, high = min(low, cut), max(high, cut + reach / 4)  # with room for its label
    shown = min(max(own, low - reach), high + reach)  # or the bars would shrink to a sliver
    low, high = min(low, shown), max(high, shown)
    if high - low <= 1e-9 * abs(high):
        low, high = low - 1, high + 1
    place, width = _scale(low, high), 100 // _BINS
    counts = Counter(int(place(each) // width) for each in values)
    most = max(counts.values())
    bars = "".join(
        f"M{at * width} 100v-{max(round(100 * count / most), 3)}h{0.88 * width:g}V100z"
        for at, count in sorted(counts.items())
    )
    ticks = [(place(each), f"{each:g}") for each in _round_numbers(low, high)]
    return Chart(
        caption, place(shown), ticks, bars, None if cut is None else place(cut), shown != own
    )


def _scale(low: float, high: float) -> Callable[[float], float]:
    return lambda value: round(_MARGIN + (100 - 2 * _MARGIN) * (value - low) / (high - low), 2)


def _round_numbers(low: float, high: float) -> list[float]:
    unit = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(unit * each for each in (1, 2, 5, 10, 20) if (high - low) / (unit * each) <= 6)
    return [step * each for each in range(math.ceil(low / step), math.floor(high / step) + 1)]
