"""Loaded before anything imports torch, whose OpenMP reads its settings only once."""

import os

os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # or idle threads spin on cores that other tests need
os.environ["RAY_ADDRESS"] = "local"  # even on a cluster's node, or beside a filled-in cluster.yaml
