"""The package as users get it, outside the checkout."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest
from pyarrow import parquet

from tests.support.runs import Run

PACKAGES = ("actors", "core", "mithridate", "orchestration")


def call(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def source(root, tmp_path):
    copy = tmp_path / "source"
    for name in PACKAGES:
        shutil.copytree(root / name, copy / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(root / name, copy)
    return copy


def install(requirement, folder):
    """Into a new environment, which borrows our dependencies but not our editable install."""
    venv.create(folder / "env", symlinks=True)
    python = folder / "env/bin/python"
    call(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", requirement)
    [site] = folder.glob("env/lib/python*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert str(site) in call(python, "-c", "import core; print(core.__file__)", cwd=folder)
    return python


def test_a_small_demo_with_real_models_from_a_wheel(source, tmp_path):
    call(sys.executable, "-m", "build", "--wheel", source)
    python = install(next(source.glob("dist/*.whl")), tmp_path)
    (tmp_path / "short.toml").write_text("[data]\nmax_held_out_twins = 3\n")
    with Run(tmp_path, "--shots", 8, "--config", "short.toml", python=python) as run:
        run.finish()
    out = tmp_path / "runs/demo"
    assert json.loads((out / "metrics.json").read_text())["auroc"] > 0.8
    assert (out / "detector/probe.safetensors").exists()
    rows = parquet.read_table(out / "rewrites.parquet").to_pylist()
    assert sum(bool(row["rewrite"]) and row["rewrite"] != row["source"] for row in rows) >= 4

    [site] = tmp_path.glob("env/lib/*/site-packages")
    for data in (path for name in PACKAGES for path in (source / name).rglob("*.*")):
        assert data.suffix == ".pyc" or (site / data.relative_to(source)).exists()
    assert json.loads((out / "metrics.json").read_text())["calibration"]["40 to 79 words"] > 40
    assert len((out / "detector/trained-on.txt").read_text().split()) == 8

    (tmp_path / "essay.txt").write_text(rows[0]["source"])
    suggested = run.stdout.splitlines()[-1].split()[1:]
    assert "essay.txt" in call(python.with_name("mithridate"), *suggested, cwd=tmp_path)


def test_an_install_from_a_git_url(source, tmp_path):
    call("git", "init", cwd=source)
    call("git", "add", ".", cwd=source)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    call("git", *identity, "commit", "-m", "Test", cwd=source)
    python = install(f"git+{source.as_uri()}", tmp_path)
    for module in ("orchestration.react_run", "orchestration.d3m_run"):
        assert "--cluster" in call(python, "-m", module, "--help", cwd=tmp_path)
