"""Statistical tests for comparing models, and rankings across datasets."""

lazy from streamgauge.stats.inference.bayes import bayesian_signed_rank
lazy from streamgauge.stats.inference.mean_ranks import nemenyi_cd
lazy from streamgauge.stats.inference.posthoc import Pair
lazy from streamgauge.stats.inference.two_sample import paired_t, unpaired_t, wilcoxon
lazy from streamgauge.stats.ranking import rank
lazy from streamgauge.stats.verdict import Verdict

__all__ = [
    "Pair",
    "Verdict",
    "bayesian_signed_rank",
    "nemenyi_cd",
    "paired_t",
    "rank",
    "unpaired_t",
    "wilcoxon",
]
