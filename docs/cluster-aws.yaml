# A head without a GPU on AWS, and up to eight GPU workers that exist only while there is work.
# Replace what is in angle brackets, and in the clone's own folder run
#     ray up docs/cluster-aws.yaml
cluster_name: mithridate
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: <REGION>
  cache_stopped_nodes: false # a stopped node's disk would still be billed

auth:
  ssh_user: ubuntu

auth_mode: token

# The image needs Python 3.11 or later with venv, and NVIDIA's driver.
available_node_types:
  head:
    resources: {CPU: 0} # it drives, and takes no actors or tasks
    node_config:
      InstanceType: m6i.xlarge
      ImageId: <IMAGE_ID>
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}]
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g5.2xlarge
      ImageId: <IMAGE_ID>
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}]
head_node_type: head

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

head_setup_commands:
  - ~/.mithridate/venv/bin/pip install boto3

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n "$(ulimit -Hn)"; RAY_TMPDIR=/tmp ray start --head --port=6379
    --dashboard-host=127.0.0.1 --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ulimit -n "$(ulimit -Hn)"; RAY_TMPDIR=/tmp ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
