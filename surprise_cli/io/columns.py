"""The kinds of input, the roles that their columns play, and what a user may say about them."""

import re
import unicodedata
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator, Field

from surprise_cli.core.errors import suggestion
from surprise_cli.core.settings import Settings

ROLES_BY_KIND = {
    "ratings": ("user", "item", "list", "rating", "time"),
    "held-out": ("user", "item", "list", "relevant", "rating", "time"),
    "lists": ("user", "item", "list", "rank", "score", "time", "system"),
    "items": ("item", "title", "topics", "description", "arrival"),
    "descriptions": ("item", "description"),
    "vectors": ("item", "vector", "dimension", "value"),
    "segments": ("user",),
}
# Earlier names win where a table has several.
_NAMES = {
    "user": "userid user uid reviewerid customerid customer visitorid memberid useridx queryid qid",
    "item": "itemid item iid movieid movie productid product parentasin asin bookid isbn book trackid songid "
    "artistid articleid newsid videoid businessid docid corpusid stockcode itemidx sku",
    "list": "recommendations recommendeditems items itemids recs reco recos list itemlist topn topk",
    "rating": "rating ratings bookrating stars overall weight score playcount plays count relevance value",
    "relevant": "relevant isrelevant relevance rel label judgement judgment clicked click isclick",
    "time": "timestamp time datetime date ts unixreviewtime eventtime createdat servedat lastwatchdt invoicedate "
    "tdat dt",
    "rank": "rank ranks ranking position pos",
    "score": "score scores prediction predictedrating pred est rating relevance",
    "system": "system model modelname algorithm algo recommender",
    "title": "title movietitle booktitle name",
    "topics": "topics genres categories category genre tags class tag topic",
    "description": "description descriptions overview plot summary synopsis abstract text",
    "arrival": "arrival added dateadded availablefrom createdat releasedate released date",
    "vector": "vector vectors embedding embeddings features factors",
    "dimension": "dimension dim tagid feature featureid",
    "value": "value relevance weight score",
}
USUAL_NAMES = {role: names.split() for role, names in _NAMES.items()}
NO_COLUMN = "none"  # As in `--column time=none`.
OTHER_FILES = "default"  # The key of the encoding of every file that has none of its own.


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """`User-ID`, `userId` and RecBole's `user_id:token` are all `userid`."""
    folded = unicodedata.normalize("NFKC", name).strip().lower()
    untyped = re.sub(r":(token|float)(_seq)?$", "", folded)
    return re.sub(r"[\W_]+", "", untyped)


def spellings(name: str) -> tuple[str, str]:
    """A column's plain name, and that of its last step if it is a nested field, like `input.userId`."""
    return plain(name), plain(name.rpartition(".")[2])


def is_index(name: str) -> bool:
    """Whether a column is the unnamed index that pandas writes."""
    return plain(name) in ("", "unnamed0", "indexlevel0", "index")


def _checked_columns(columns: dict[str, str]) -> dict[str, str]:
    checked = {}
    for key, name in columns.items():
        key = key.replace("_", "-")
        kind, _, role = key.rpartition(".")
        if kind and kind not in ROLES_BY_KIND:
            raise ValueError(f"unknown input {kind!r}. {suggestion(kind, ROLES_BY_KIND)}")
        roles = ROLES_BY_KIND[kind] if kind else USUAL_NAMES
        if role not in roles:
            raise ValueError(f"unknown role {role!r}. {suggestion(role, roles)}")
        checked[key] = name
    return checked


def _checked_encoding(encoding: str | dict[str, str]) -> str | dict[str, str]:
    if isinstance(encoding, str):
        try:
            "".encode(encoding)
        except LookupError, ValueError:
            raise ValueError(f"unknown encoding {encoding!r}. Try utf-8, utf-16, latin-1 or cp1252.") from None
        return encoding
    checked = {}
    for key, name in encoding.items():
        _checked_encoding(name)
        is_file_name = "." in key
        if not is_file_name:
            key = key.replace("_", "-")
            if key not in (*ROLES_BY_KIND, OTHER_FILES):
                raise ValueError(f"unknown input {key!r}. {suggestion(key, ROLES_BY_KIND)}")
        checked[key] = name
    return checked


class Dialect(Settings):
    """What a file cannot say of itself."""

    columns: Annotated[dict[str, str], AfterValidator(_checked_columns)] = Field(
        default_factory=dict,
        description="A name, a position or `none` for a role, such as `item`, or for one input's: `lists.item`.",
    )
    encoding: Annotated[str | dict[str, str], AfterValidator(_checked_encoding)] = Field(
        "utf-8", description="Of every text file; or by input or file name, such as `{items: latin-1}`."
    )
