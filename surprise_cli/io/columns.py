"""The usual names of columns, by the role that they play."""

import re
from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, Field, PrivateAttr

from surprise_cli.core.errors import ConfigError, suggestion
from surprise_cli.core.settings import Settings

_ITEM = (
    "itemid item iid movieid movie productid product parentasin asin isbn bookid book trackid songid "
    "artistid articleid newsid videoid businessid docid itemidx sku"
)
# Earlier names win where a table has several.
NAMES = {
    "user": "userid user uid reviewerid customerid customer visitorid memberid useridx queryid qid",
    "item": _ITEM,
    "rating": "rating ratings bookrating stars overall weight score playcount plays count relevance value",
    "time": "timestamp time datetime date ts unixreviewtime eventtime createdat servedat lastwatchdt",
    "rank": "rank ranking position pos",
    "score": "score scores prediction predictedrating pred rating relevance",
    "system": "system model modelname algorithm algo recommender",
    "list": "items itemids recommendations recommendeditems recs reco recos list topn topk",
    "title": "title movietitle booktitle name",
    "topics": "topics genres categories category genre tags class tag topic",
    "description": "description descriptions overview plot summary synopsis abstract text",
    "arrival": "arrival added dateadded availablefrom createdat releasedate released date",
    "vector": "vector vectors embedding embeddings features factors",
}
USUAL_NAMES = {role: names.split() for role, names in NAMES.items()}


def plain(name: object) -> str:
    """`User-ID`, `userId` and RecBole's `user_id:token` are all `userid`."""
    return re.sub(r"[\W_]+", "", re.sub(r":(token|float)(_seq)?$", "", str(name).strip().lower()))


def _known_roles(columns: dict[str, str]) -> dict[str, str]:
    for role in columns:
        if role not in NAMES:
            raise ValueError(f"unknown role '{role}'. {suggestion(role, NAMES)}")
    return columns


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"unknown encoding '{name}'. Try utf-8, utf-16, latin-1 or cp1252.") from None
    return name


class Dialect(Settings):
    """What a file cannot say of itself."""

    columns: Annotated[dict[str, str], AfterValidator(_known_roles)] = Field(default_factory=dict)
    encoding: Annotated[str, AfterValidator(_known_encoding)] = "utf-8"

    _met: set[str] = PrivateAttr(default_factory=set)

    def meet(self, names: Iterable[str]) -> None:
        """Note a table's columns."""
        self._met.update(names)

    def require_named_columns(self) -> None:
        """Call once every table is read: a name need be in only one of them, but in none it is a mistake."""
        for role, name in self.columns.items():
            if plain(name) not in map(plain, self._met):
                raise ConfigError(f"No file has the {role} column '{name}'. {suggestion(name, sorted(self._met))}")

    def names(self, role: str) -> list[str]:
        return ([plain(self.columns[role])] if role in self.columns else []) + USUAL_NAMES[role]

    def is_header(self, cells: Iterable[str]) -> bool:
        """Whether a row names the users, the items or what describes them."""
        keys = {"id", *(name for role in ("user", "item", "list", "vector") for name in self.names(role))}
        return any(plain(cell) in keys and not plain(cell).isdecimal() for cell in cells)
