"""`stock`: how much surprise does the catalogue still hold for each user?"""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from surprise_cli.core.errors import ConfigError
from surprise_cli.data.sampling import SampleSize, sample_users
from surprise_cli.evaluation.inputs import announce
from surprise_cli.evaluation.limits import limits_of

if TYPE_CHECKING:
    from surprise_cli.evaluation.evaluator import Evaluator


def stock(evaluator: Evaluator, users: SampleSize, length: int | None) -> pd.DataFrame:
    if length is not None and length < 1:
        raise ConfigError("length must be 1 or more.")
    ratings = evaluator.ratings
    options = evaluator.options
    sample = sample_users(ratings.users, ratings.with_history, users, options.seed)
    wanted = np.full(len(sample), min(length or evaluator.spaces.size, evaluator.spaces.size))
    limits, possible = limits_of(evaluator, options.spec, ratings.known.take(sample), wanted)
    announce(evaluator.prepared.left_out)
    columns = {"user_id": ratings.users.column(sample), "items": possible}
    columns |= {"surprise_min": limits.least, "surprise_max": limits.most}
    if options.limits.certified:
        columns |= {"min_floor": limits.floor, "max_ceiling": limits.ceiling, "exact": limits.exact}
        columns |= {"greedy_min": limits.greedy_least, "greedy_max": limits.greedy_most}
    return pd.DataFrame(columns | {"limits": options.limits.name})
