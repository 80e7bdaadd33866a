"""The shipped files, and what decides where a command runs. Nothing here is contacted."""

import re
import subprocess
import tomllib
from types import SimpleNamespace

import pytest
import yaml

from core.errors import InputError
from orchestration import session, site_choice
from orchestration.cluster import processes
from orchestration.cluster.release import check_code, code_digests
from orchestration.remote.cluster_file import read_cluster_file
from orchestration.remote.link import Link
from orchestration.site_choice import chosen_site
from tests.support.hosts import filled_in

SHIPPED = ["cluster.yaml", "docs/cluster-aws.yaml"]


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_file_suits_ray_s_schema_and_keeps_its_promises(root, name):
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = yaml.safe_load((root / name).read_text())
    validate_config(prepare_config(config))
    with pytest.raises(Exception, match="Additional properties"):
        validate_config(prepare_config(config | {"auth_moed": "token"}))

    assert config["auth_mode"] == "token"
    for side in ("head", "worker"):
        assert "--disable-usage-stats" in config[f"{side}_start_ray_commands"][-1]
    assert "--dashboard-host=127.0.0.1" in config["head_start_ray_commands"][-1]
    assert all((root / source).exists() for source in config["file_mounts"].values())
    [extras] = re.findall(r"'\.\[(.*)\]' ray==" + session.ray.__version__, str(config))
    offered = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    assert {"vllm", "cluster"} == set(extras.split(",")) <= set(offered["optional-dependencies"])
    for key in ("setup_commands", "head_start_ray_commands", "worker_start_ray_commands"):
        subprocess.run(["bash", "-n", "-c", "\n".join(config[key])], check=True)


@pytest.fixture
def where(root, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("RAY_ADDRESS")
    monkeypatch.setenv("RAY_TMPDIR", str(tmp_path))

    def choose(text=None, cluster=False, local=False):
        if text is not None:
            (tmp_path / "cluster.yaml").write_text(text)
        with chosen_site(tmp_path / "cluster.yaml" if cluster else None, local):
            return capsys.readouterr().err

    return choose


@pytest.fixture
def filled(root):
    return filled_in(root, "head.invalid", "key")


def test_only_a_filled_in_file_of_ray_s_is_used(where, root, filled):
    others = ["kind: Cluster\n---\nnodes: []\n", "", *((root / x).read_text() for x in SHIPPED)]
    assert {where(text) for text in [None, *others]} == {"Running on this machine.\n"}
    expected = "Running on the cluster mithridate at head.invalid, from cluster.yaml.\n"
    assert where(filled) == where("\ufeff" + filled.replace("\n", "\r\n")) == expected
    assert where(local=True) == "Running on this machine.\n"


@pytest.mark.parametrize(
    ("old", "new", "cluster", "message"),
    [
        ("head.invalid", "<HEAD_ADDRESS>", True, "replace <HEAD_ADDRESS>"),
        ("ssh_user: root", "ssh_user: <USER>", False, "replace <USER>"),
        ("ssh_user: root", "", False, "auth.ssh_user"),
        ("head.invalid", "-oProxyCommand=x", False, "head_ip must be"),
        ("type: local", "type: [local", False, "not valid YAML"),
        ("auth:", "auth:\n  ssh_proxy_command: x", False, "Add --cluster"),
        ("auth_mode: token", "docker: {image: x}", True, "Docker"),
        ("provider:", "supplier:", True, "no provider"),
    ],
)
def test_a_file_that_cannot_be_used_is_explained(where, filled, old, new, cluster, message):
    with pytest.raises(InputError, match=message):
        where(filled.replace(old, new), cluster)


def test_a_node_attaches_but_not_by_a_stale_note_or_another_user_s(where, tmp_path, monkeypatch):
    (tmp_path / "ray").mkdir()
    (tmp_path / "ray/ray_current_cluster").write_text("127.0.0.1:1")
    assert "this machine." in where()
    monkeypatch.setattr(processes, "joined_clusters", lambda: {"127.0.0.1:1"})
    assert "the Ray cluster at 127.0.0.1:1" in where()
    assert "on this machine." in where(local=True)
    monkeypatch.setattr(processes.os, "getuid", lambda: -1)
    assert "on this machine." in where()


@pytest.mark.parametrize(
    ("address", "joined", "message"),
    [
        ("head:6379", set(), "not a node"),
        ("ray://head:10001", {"a:1"}, "HOST:PORT"),
        ("auto", {"a:1", "b:1"}, "one of a:1, b:1"),
    ],
)
def test_an_address_that_cannot_be_attached_to(where, monkeypatch, address, joined, message):
    monkeypatch.setenv("RAY_ADDRESS", address)
    monkeypatch.setattr(site_choice, "joined_clusters", lambda: joined)
    with pytest.raises(InputError, match=message):
        where()


def test_a_cloud_is_asked_for_its_head_and_its_key(root, tmp_path, monkeypatch):
    text = re.sub("<[A-Z_]+>", "x", (root / SHIPPED[1]).read_text())
    (path := tmp_path / "aws.yaml").write_text(text)
    auth = {"ssh_user": "ubuntu", "ssh_private_key": "made.pem"}
    cloud = SimpleNamespace(
        get_head_node_ip=lambda _: "head.invalid", bootstrap_config=lambda _: {"auth": auth}
    )
    assert all(hasattr(session.launcher(), name) for name in vars(cloud))
    monkeypatch.setattr(session, "launcher", lambda: cloud)
    monkeypatch.setattr("shutil.which", str)
    link = Link.to(read_cluster_file(path))
    assert (link.host, {"made.pem", "-oUser=ubuntu"} < set(link.ssh)) == ("head.invalid", True)


def test_other_code_on_a_node_is_refused():
    check_code(code_digests() | {"core/deleted.py": "0"}, "the head")
    with pytest.raises(InputError, match=r"the head differs .* core/seeds\.py"):
        check_code(code_digests() | {"core/seeds.py": "0"}, "the head")
