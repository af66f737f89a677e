"""Every split that a config can name."""

from surprise_cli.core.families import Family
from surprise_cli.core.settings import InputPath
from surprise_cli.data.ratings import Ratings
from surprise_cli.data.splits import GlobalTimeSplit, KFold, LeaveLastOut, RandomSplit, Split, TemporalSplit
from surprise_cli.io.columns import Dialect
from surprise_cli.io.reader import Reader


class FileSplit(Split, Dialect):
    """The ratings in the file at `path`, as `--held-out` takes them."""

    name = "file"

    path: InputPath

    def read(self, ratings: Ratings) -> Ratings:
        reader = Reader(self)
        held = reader.held_out(self.path, ratings)
        reader.require_named_columns()
        return held

    def for_validation(self) -> Split:
        return RandomSplit(relevant_from=self.relevant_from)


SPLITS: Family[Split] = Family(
    "split", Split, RandomSplit, KFold, GlobalTimeSplit, TemporalSplit, LeaveLastOut, FileSplit
)
