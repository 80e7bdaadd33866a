import re

import pytest

from core.errors import InputError
from core.react.presets import PRESETS, resolve
from core.settings import flatten, read_overrides


def test_the_paper_preset_is_the_paper_s_table_2():
    settings = resolve(PRESETS["paper"])
    training, generator = settings.training, settings.generator
    assert list(settings.loss.model_dump().values()) == [0.5, 1.2, 0.1, 0.3]
    assert (training.clean_epochs, training.adversarial_epochs) == (3, 3)
    assert (training.batch_size, training.round_size, training.weight_decay) == (2, 2, 0.03)
    for learner in (settings.target, settings.surrogate):
        assert (learner.learning_rate, learner.max_tokens, learner.trained_layers) == (2e-5, 512, 0)
    assert (generator.temperature, generator.top_p) == (0.7, 0.9)
    assert (generator.max_new_tokens, generator.max_prompt_tokens) == (512, 4096)
    assert settings.pool.exact


@pytest.mark.parametrize("preset", PRESETS)
def test_a_file_changes_what_it_names_and_nothing_else(preset, tmp_path):
    path = tmp_path / "my.toml"
    path.write_bytes(b"\xef\xbb\xbf[generator]\r\ntemperature = 1\r\n")
    before = set(flatten(resolve(PRESETS[preset]).model_dump()))
    after = set(flatten(resolve(PRESETS[preset], read_overrides(path)).model_dump()))
    assert after - before == {("generator.temperature", 1)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[loss]\nalpah = 1", "no setting loss.alpah. Did you mean loss.alpha?"),
        ("alpha = 1", "Did you mean loss.alpha?"),
        ("[zzz]\nq = 1", "no setting zzz"),
        ("loss = 3", "loss is wrong"),
        ("[loss]\nalpha = nan", "loss.alpha is wrong"),
        ("[prompt]\npairs = 6", "prompt.pairs is wrong"),
        ('[generator]\nbackend = "server"', "needs a url"),
        ('[generator]\nurl = "http://me:secret@127.0.0.1/v1"', "generator.url is wrong"),
        ("[loss", "not valid TOML"),
    ],
)
def test_mistakes_are_named(text, message, tmp_path):
    (tmp_path / "my.toml").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        resolve(read_overrides(tmp_path / "my.toml"))


def test_every_setting_is_in_the_docs(root):
    page = (root / "docs/settings.md").read_text()
    assert [name for name, _ in flatten(resolve().model_dump()) if f"`{name}`" not in page] == []
