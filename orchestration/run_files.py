"""The names in a run's folder. The order of uploads, and what is copied back, depend on them."""

RECORD_FILE = "run.json"
JOB_FILE = "job.json"  # while a cluster has the run
CONFIG_FILE = "config.toml"
METRICS_FILE = "metrics.json"
SCORES_FILE = "scores.parquet"
CHECKPOINTS_FOLDER = "checkpoints"
DETECTOR_FOLDER = "detector"
DETECTORS_FOLDER = "detectors"  # a grid's
CACHE_FOLDER = "cache"
LARGE_FOLDERS = (CHECKPOINTS_FOLDER, DETECTOR_FOLDER, DETECTORS_FOLDER, CACHE_FOLDER)
