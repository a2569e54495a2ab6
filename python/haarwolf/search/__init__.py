"""Swarm optimizers, and a staged search for any estimator's parameters."""

from haarwolf.search.cv import GreyWolfSearchCV
from haarwolf.search.optimizers import grey_wolf, particle_swarm
from haarwolf.search.stages import PAPER_STAGES, Stage

__all__ = ["PAPER_STAGES", "GreyWolfSearchCV", "Stage", "grey_wolf", "particle_swarm"]
