"""The methods that need one forward pass, or two for Binoculars."""

from core.detection.method import Method, check_finite
from core.detection.results import Scored
from core.detection.statistics import BY_HEART, is_known_by_heart, text_statistics, token_statistics
from core.models.scorer import Scorer


class SinglePass(Method):
    """Scores by one statistic. The others come from the same pass, as the score's parts."""

    def __init__(self, name: str, scorer: Scorer, performer: Scorer | None) -> None:
        self._name, self._scorer, self._performer = name, scorer, performer

    def _begin(self, text: str, normalised: str) -> Scored:
        words, ids = len(normalised.split()), self._scorer.tokenise(normalised).ids
        if len(ids) < 2:
            return Scored(None, words, notes=("too short: a first token can't be scored",))
        rows = token_statistics(self._scorer, ids, self._performer)
        statistics, doubt = text_statistics(rows), BY_HEART * is_known_by_heart(rows)
        check_finite(statistics.values())
        return Scored(statistics[self._name], words, parts=statistics, doubt=doubt)
