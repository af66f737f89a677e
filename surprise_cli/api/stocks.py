"""`stock`: how much surprise does the catalogue still hold for each user?"""

from typing import Literal, Unpack

import numpy as np
import pandas as pd

from surprise_cli.api.setting import Options, Setting, announce
from surprise_cli.core.errors import ConfigError
from surprise_cli.core.settings import validate
from surprise_cli.io.tables import Source
from surprise_cli.metrics.limits.users import find_limits
from surprise_cli.studies.design import Design


def stock(
    ratings: Source,
    *,
    users: int | Literal["all", "auto"] = "all",
    length: int | None = None,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """The least and the most surprise of meeting every unknown item (Lima 2019, Eq. 36-44), or `length` of them.

    Unless limits are greedy, the true limits are proven to lie within `min_floor` and `max_ceiling`.
    """
    if length is not None and length < 1:
        raise ConfigError("length must be 1 or more.")
    setting = Setting.of(ratings, options)
    with setting.lab() as (lab, unusable):
        sample, spaces = validate(Design, {"users": users, "seed": lab.seed}).sample(lab.ratings), lab.spaces
        wanted, space = (np.full(len(sample), min(length or spaces.size, spaces.size)), spaces.space(setting.spec))
        found, lengths = find_limits(space, lab.ratings.known.take(sample), wanted, lab.limits, memory=spaces.memory)
    announce(unusable)
    columns = {
        "user_id": lab.ratings.users.column(sample),
        "items": lengths,
        "surprise_min": found.least,
        "surprise_max": found.most,
    }
    if lab.limits.certified:
        columns |= {"min_floor": found.floor, "max_ceiling": found.ceiling, "exact": found.exact}
        columns |= {"greedy_min": found.greedy_least, "greedy_max": found.greedy_most}
    return pd.DataFrame(columns | {"limits": lab.limits.name})
