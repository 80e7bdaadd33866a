"""Names for the arrays that pass between parties."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
State = dict[str, NDArray[Any]]  # what a party saves in a checkpoint
