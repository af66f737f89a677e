"""`stock`: how much surprise does the catalogue still hold for each user?"""

import numpy as np
import pandas as pd

from surprise_cli.core.errors import ConfigError
from surprise_cli.data.sampling import SampleSize, sample_users
from surprise_cli.evaluation.context import Context
from surprise_cli.evaluation.inputs import announce
from surprise_cli.evaluation.limits import limits_of


def stock(context: Context, users: SampleSize, length: int | None) -> pd.DataFrame:
    if length is not None and length < 1:
        raise ConfigError("length must be 1 or more.")
    context.reader.require_named_columns()
    ratings = context.ratings
    options = context.options
    sample = sample_users(ratings.users, ratings.with_history, users, options.seed)
    wanted = np.full(len(sample), min(length or context.spaces.size, context.spaces.size))
    _, limits, possible = limits_of(context, options.spec, ratings.known.take(sample), wanted)
    announce(context.prepared.left_out)
    columns = {"user_id": ratings.users.column(sample), "items": possible}
    columns |= {"surprise_min": limits.least, "surprise_max": limits.most}
    if options.limits.certified:
        columns |= {"min_floor": limits.floor, "max_ceiling": limits.ceiling, "exact": limits.exact}
        columns |= {"greedy_min": limits.greedy_least, "greedy_max": limits.greedy_most}
    return pd.DataFrame(columns | {"limits": options.limits.name})
