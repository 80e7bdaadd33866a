# A cluster of your own hosts. Replace what is in angle brackets, and in this folder run
#     ray up cluster.yaml
# docs/cluster.md says what the hosts need, and which ports to keep private.
cluster_name: mithridate

provider:
  type: local
  head_ip: <HEAD_ADDRESS> # as the workers reach it
  # external_head_ip: ... # as this machine reaches it, if that differs
  worker_ips: [<WORKER_ADDRESS>] # the GPU hosts, with commas between

auth:
  ssh_user: <USER>
  ssh_private_key: <KEY_FILE> # opens every host; Ray copies it to the head

auth_mode: token

# Only the code: no texts or runs.
file_mounts:
  ~/.mithridate/source/actors: actors
  ~/.mithridate/source/core: core
  ~/.mithridate/source/mithridate: mithridate
  ~/.mithridate/source/orchestration: orchestration
  ~/.mithridate/source/pyproject.toml: pyproject.toml
  ~/.mithridate/source/README.md: README.md
  ~/.mithridate/source/LICENSE: LICENSE
rsync_exclude: [__pycache__]

# On every host. --cluster looks for the project in this environment, and Ray for `ray` on the PATH.
setup_commands:
  - test -e ~/.mithridate/venv/bin/pip || python3 -m venv ~/.mithridate/venv
  - grep -qs mithridate/venv ~/.bashrc || echo 'PATH=~/.mithridate/venv/bin:$PATH' >> ~/.bashrc
  - cd ~/.mithridate/source && ../venv/bin/pip install '.[cluster,vllm]' ray==2.61.0
  - cd ~/.mithridate/venv/bin && { ./pip show -q en_core_web_sm || ./python -m spacy download en_core_web_sm; }

# Ray's newer autoscaler never starts the workers of a local provider.
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n "$(ulimit -Hn)"; RAY_TMPDIR=/tmp RAY_enable_autoscaler_v2=0 ray start --head --port=6379
    --dashboard-host=127.0.0.1 --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ulimit -n "$(ulimit -Hn)"; RAY_TMPDIR=/tmp ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
