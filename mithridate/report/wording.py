"""What a verdict does and doesn't mean, for a reader who knows no statistics."""

from core.detection.results import Result
from core.detection.verdicts import Rule

HEADLINES = {
    "machine": "Flagged as machine-written",
    "human": "Nothing stood out",
    "undecided": "No verdict",
}


def share(rate: float) -> str:
    """To go before a plural."""
    one_in = round(1 / rate)
    return f"1 in {one_in:,}" if one_in > 1 and rate == 1 / one_in else f"{100 * rate:g}% of"


def percent(p_value: float) -> str:
    """With enough digits that 1.04% isn't taken for the 1% that would be flagged."""
    return f"{100 * p_value:.0f}%" if p_value >= 0.1 else f"{100 * p_value:.3g}%"


def is_suspicious(result: Result, rule: Rule) -> bool:
    """Undecided for its score, and not for what kind of text it is."""
    return result.verdict == "undecided" and rule.could_flag(result)


def meaning(result: Result, rule: Rule) -> str:
    if result.verdict == "machine":
        doubt = (
            f"up to {share(rule.rate)} honest texts of the kind that the detector knows are "
            "flagged too"
            if rule.threshold is None
            else "how often honest writing passes the chosen threshold isn't known"
        )
        return (
            f"Some or all of this resembles machine writing, but {doubt}, so it is a reason to "
            "talk to the writer, and never proof."
        )
    if result.verdict == "human":
        return (
            "The detector found no good reason to think that a machine wrote this, which doesn't "
            "prove that a person did: edited or reworded machine text can pass."
        )
    if is_suspicious(result, rule):
        return (
            "The score is on the high side, but honest writing scores this high too often for it "
            "to be flagged, so it shouldn't be held against the writer."
        )
    return (
        "The detector can't judge this text, for the reason below, and that says nothing for or "
        "against the writer."
    )
