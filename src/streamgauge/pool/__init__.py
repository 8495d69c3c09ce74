"""Pools of models, and selection among their members."""

lazy from streamgauge.pool.fixed.pool import FixedPool
lazy from streamgauge.pool.fixed.selectors import RankSelector

__all__ = ["FixedPool", "RankSelector"]
