"""Each of React's parties, by its role."""

from actors.generator import GeneratorService
from actors.pool import PoolService
from actors.service import Service
from actors.surrogate import SurrogateService
from actors.target import TargetService

SERVICES: dict[str, type[Service]] = {
    "generator": GeneratorService,
    "surrogate": SurrogateService,
    "target": TargetService,
    "pool": PoolService,
}
