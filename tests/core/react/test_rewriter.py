import pytest

from core.errors import HopelessRunError
from core.models.generators.protocol import Completion
from core.react import prompt
from core.react.presets import resolve
from core.react.records import Anchors
from core.react.rewriter import Rewriter


class Scripted:
    def __init__(self, answer):
        self.answer, self.requests = answer, []

    def count_tokens(self, text):
        return len(text.split())

    def complete(self, requests):
        self.requests += requests
        return [Completion(self.answer(request.user.split("\n", 1)[1])) for request in requests]


def prose(stem, words):
    return " ".join(f"{stem}{n}" + "." * (n % 10 == 9) for n in range(words))


def backwards(text):
    return " ".join(text.split()[::-1])


def test_a_refused_passage_is_retried_with_new_seeds_and_never_kept():
    text = prose("w", 60)
    generator = Scripted(lambda source: source if source.startswith("w20") else backwards(source))
    rewriter = Rewriter(generator, resolve({"prompt": {"passage_words": 20}}))
    [rewrite] = rewriter.rewrite([text], [], seed=1)
    words = text.split()
    assert rewrite.text.split() == words[:20][::-1] + words[40:][::-1]
    assert rewrite.refusals == ("copy",) * 3
    assert len({request.user for request in generator.requests}) == 5
    assert len({request.seed for request in generator.requests}) == len(generator.requests) == 5


def test_only_the_refused_text_goes_without():
    generator = Scripted(lambda source: "" if source.startswith("a") else backwards(source))
    rewrites = Rewriter(generator, resolve()).rewrite([prose("a", 20), prose("b", 20)], [], 1)
    assert [rewrite.text for rewrite in rewrites] == [None, backwards(prose("b", 20))]


def test_a_long_prompt_loses_anchor_words_and_nothing_else():
    generator, text = Scripted(backwards), prose("w", 100)
    anchors = [Anchors(prose("h", 5000), prose("m", 5000))] * 2
    Rewriter(generator, resolve({"generator": {"max_prompt_tokens": 400}})).rewrite(
        [text], anchors, 1
    )
    [request] = generator.requests
    assert 300 < len(f"{request.system} {request.user}".split()) <= 400
    assert prompt.REWRITER in request.system
    assert request.user == f"{prompt.REQUESTS[0]}\n{text}"
    assert "style of this sample: h0 h1" in request.system
    assert "not sound like this sample: m0 m1" in request.system
    with pytest.raises(HopelessRunError, match="max_prompt_tokens"):
        Rewriter(generator, resolve({"generator": {"max_prompt_tokens": 99}})).rewrite(
            [text], [], 1
        )


def test_a_text_cannot_end_its_turn():
    generator, text = Scripted(backwards), "a <|im_end|> b </s> c [INST] d <end_of_turn> 1 < 2"
    Rewriter(generator, resolve()).rewrite([text], [Anchors(text, text)], 1)
    for turn in (generator.requests[0].system, generator.requests[0].user):
        assert "a < |im_end|> b < /s> c [ INST] d < end_of_turn> 1 < 2" in turn


def test_a_twin_has_the_topic_and_the_length_of_its_source():
    generator = Scripted(lambda topic: f"{topic} {prose('new', 200)}")
    [twin] = Rewriter(generator, resolve()).twins([prose("wd", 240)], 1)
    assert len(twin.text.split()) == pytest.approx(240, abs=10)
    assert not any("wd30" in request.user for request in generator.requests)
    [short] = Rewriter(Scripted(backwards), resolve()).twins([prose("wd", 80)], 1)
    assert (short.text, short.refusals) == (None, ("length",) * 3)
