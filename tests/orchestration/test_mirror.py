"""A run's folder at a URI, on a real S3 server."""

import pytest

from core.errors import InputError, MithridateError
from orchestration import mirror
from orchestration.mirror import Mirror, without_password
from orchestration.run_folder import open_run


def fill(folder, *names):
    for name in names:
        (folder.path / name).parent.mkdir(parents=True, exist_ok=True)
        (folder.path / name).write_text(name)


def test_the_uri_follows_the_folder_but_gets_neither_texts_nor_drafts(s3):
    uri = s3.new_uri()
    with open_run(uri, resume=False) as folder:
        fill(folder, "run.json", "checkpoints/step-1/a", "progress.sqlite", ".x.partial/b")
        folder.publish()
        assert sorted(Mirror(uri).names()) == ["checkpoints/step-1/a", "run.json"]
        (folder.path / "checkpoints/step-1/a").unlink()
        fill(folder, "checkpoints/step-2/a")
    assert not folder.path.exists()
    with open_run(uri, resume=True) as folder:
        files = {str(each.relative_to(folder.path)) for each in folder.path.rglob("*")}
        assert files == {"run.json", "checkpoints", "checkpoints/step-2", "checkpoints/step-2/a"}
        assert (folder.path / "checkpoints/step-2/a").read_text() == "checkpoints/step-2/a"
        assert folder.name_of("scores.parquet") == uri.replace("?", "/scores.parquet?")


@pytest.mark.parametrize(
    ("name", "resume", "message"),
    [("run.json", False, "already holds a run"), ("thesis.txt", True, "holds other files")],
)
def test_nothing_at_a_uri_is_overwritten(s3, name, resume, message):
    uri = s3.new_uri()
    with open_run(uri, resume=False) as folder:
        fill(folder, name)
    with pytest.raises(InputError, match=message), open_run(uri, resume):
        pass


def test_of_two_runs_at_one_uri_the_one_overtaken_stops(s3):
    uri = s3.new_uri()
    with pytest.raises(MithridateError, match="Another run"), open_run(uri, False) as first:
        fill(first, "run.json")
        first.publish()
        with open_run(uri, resume=True) as second:
            fill(second, "second")
        (first.path / "run.json").write_text("changed")
    assert sorted(Mirror(uri).names()) == ["run.json", "second"]


def test_an_outage_stops_nothing_and_loses_nothing(s3, tmp_path, monkeypatch, capsys):
    def fail(*_, **__):
        raise OSError("no route")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(mirror.fs, "copy_files", fail)
    with pytest.raises(MithridateError, match="kept in"), open_run(s3.new_uri(), False) as folder:
        fill(folder, "run.json", "metrics.json")
        folder.publish()
        assert "Going on" in capsys.readouterr().err
    assert (tmp_path / "runs/unsent/metrics.json").exists()


def test_a_wrong_key_is_refused_at_once_and_is_not_shown(s3):
    uri = s3.new_uri().replace("s3://", "s3://tester:wrong-secret@")
    with pytest.raises(InputError, match="can't be used") as caught, open_run(uri, False):
        pass
    assert "wrong-secret" not in str(caught.value)


def test_other_uris(tmp_path):
    with open_run((tmp_path / "a b").as_uri(), resume=False) as folder:
        assert (folder.path, folder.mirror) == (tmp_path / "a b", None)
    with pytest.raises(InputError, match="can't be used"), open_run("magic://x/y", False):
        pass
    assert without_password("s3://key:se/cret@b/c?x=a@b") == "s3://b/c?x=a@b"
    assert without_password("abfs://box/c?sv=1&sig=abc") == "abfs://box/c?sv=1&sig=..."
    assert without_password("abfs://box@account/c") == "abfs://box@account/c"
