"""Online regressors and classifiers with compiled update rules."""

lazy from streamgauge.learners.baselines import LastLabel, LastValue, Majority, RunningMean
lazy from streamgauge.learners.blend.model import Blend
lazy from streamgauge.learners.conformal.model import ConformalRegressor
lazy from streamgauge.learners.ensemble.blend import BlendClassifier
lazy from streamgauge.learners.ensemble.forest import AdaptiveRandomForestClassifier
lazy from streamgauge.learners.linear.gradient import LMS, SGD, OnlineLasso, OnlineRidge
lazy from streamgauge.learners.linear.minibatch import MiniBatchGD
lazy from streamgauge.learners.linear.olr_wa import OLRWA
lazy from streamgauge.learners.linear.passive_aggressive import PassiveAggressive
lazy from streamgauge.learners.linear.rls import RLS
lazy from streamgauge.learners.linear.softmax import Softmax
lazy from streamgauge.learners.naive_bayes import NaiveBayes
lazy from streamgauge.learners.neighbors.knn import KNNClassifier
lazy from streamgauge.learners.tree.hoeffding_tree import HoeffdingTreeClassifier

__all__ = [
    "LMS",
    "OLRWA",
    "RLS",
    "SGD",
    "AdaptiveRandomForestClassifier",
    "Blend",
    "BlendClassifier",
    "ConformalRegressor",
    "HoeffdingTreeClassifier",
    "KNNClassifier",
    "LastLabel",
    "LastValue",
    "Majority",
    "MiniBatchGD",
    "NaiveBayes",
    "OnlineLasso",
    "OnlineRidge",
    "PassiveAggressive",
    "RunningMean",
    "Softmax",
]
