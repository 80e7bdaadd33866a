"""Running as a Ray job on the cluster that a cluster.yaml describes."""
