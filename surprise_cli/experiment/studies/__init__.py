"""One module for each protocol: a question that is put to a grid."""

from surprise_cli.core.families import Family
from surprise_cli.experiment.studies.approximation import ApproximationStudy
from surprise_cli.experiment.studies.base import Study
from surprise_cli.experiment.studies.curiosity import CuriosityStudy
from surprise_cli.experiment.studies.feedback import FeedbackStudy
from surprise_cli.experiment.studies.one_plus_random import OnePlusRandomStudy
from surprise_cli.experiment.studies.replay import ReplayStudy
from surprise_cli.experiment.studies.surprise import SurpriseStudy

STUDIES: Family[Study] = Family(
    "study", Study, SurpriseStudy, ApproximationStudy, OnePlusRandomStudy, CuriosityStudy, ReplayStudy, FeedbackStudy
)
