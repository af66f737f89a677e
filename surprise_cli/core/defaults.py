"""Each default, written once. Light to import, since `--help` shows them."""

from typing import Final

MODEL: Final = "audience"
DISTANCE: Final = "cosine"
LIMITS: Final = "tight"
PRIMITIVE: Final = "popular"
SEED: Final = 23
MEMORY: Final = "2GB"
MEMORY_BYTES: Final = 2 * 10**9
MIN_RATINGS: Final = 1
TOP_N: Final = 10
PERIOD: Final = "month"
TIMEZONE: Final = "UTC"
MIN_USERS: Final = 30
POOL: Final = 100
RERANK_BY: Final = "surprise"
MAX_LOSS: Final = 0.02
FORGETTING: Final = 0.02
COUNTS: Final = "catalogue"
UNTIMED: Final = "refuse"
