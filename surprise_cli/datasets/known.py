"""Where the public datasets come from, and what their files are."""

from dataclasses import dataclass

GROUPLENS = "https://files.grouplens.org/datasets/movielens/"
_AMAZON = "https://snap.stanford.edu/data/amazon/productGraph/categoryFiles/"
_MOVIELENS_CREDIT = "MovieLens, by GroupLens Research (Harper & Konstan 2015)."


@dataclass(frozen=True)
class Download:
    url: str
    checksum: str | None
    files: dict[str, str]  # By role: the download itself, or members of it.
    encoding: str = "utf-8"


@dataclass(frozen=True)
class KnownDataset:
    credit: str
    downloads: tuple[Download, ...] = ()


DESCRIPTIONS = Download(
    "https://github.com/andreplima/surprise-in-recsys/raw/870b4bda906a58807ced5991082a074f57909c8d/ICEIS-2019.zip",
    "sha256:7ef84d29e50aa0f51b76c2e79f448ca1688c6c97f6c8a1f56a054e01b4dc9ef1",
    {"descriptions": "movie_descriptions.dat"},
)


def _movielens(name: str, checksum: str | None, suffix: str = "csv", encoding: str = "utf-8") -> KnownDataset:
    files = {"ratings": f"ratings.{suffix}", "items": f"movies.{suffix}"}
    archive = Download(f"{GROUPLENS}{name}.zip", checksum, files, encoding)
    return KnownDataset(f"{_MOVIELENS_CREDIT} Descriptions collected by Lima (2019).", (archive, DESCRIPTIONS))


_ML_100K = Download(
    f"{GROUPLENS}ml-100k.zip",
    "sha256:50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229",
    {"ratings": "u.data", "items": "u.item"},
    "latin-1",
)
DEMO = "demo"
KNOWN = {
    DEMO: KnownDataset("Synthetic data from a seeded generator: no real people or films."),
    "ml-100k": KnownDataset(_MOVIELENS_CREDIT, (_ML_100K,)),  # Its ids are not those of the descriptions.
    "ml-1m": _movielens(
        "ml-1m", "sha256:a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20", "dat", "latin-1"
    ),
    "ml-10m": _movielens("ml-10m", "md5:ce571fd55effeba0271552578f2648bd", "dat"),
    "ml-20m": _movielens("ml-20m", "sha256:96f243c338a8665f6bcc89c53edf6ee39162a846940de6b7c8c48aeada765ff3"),
    "ml-25m": _movielens("ml-25m", "sha256:8b21cfb7eb1706b4ec0aac894368d90acf26ebdfb6aced3ebd4ad5bd1eb9c6aa"),
    "ml-32m": _movielens("ml-32m", "md5:d472be332d4daa821edc399621853b57"),
    "ml-latest-small": _movielens("ml-latest-small", None),  # Its publisher revises it.
    "amazon-books": KnownDataset(
        "Amazon product data, 2014 (McAuley et al. 2015).",
        (
            Download(f"{_AMAZON}ratings_Books.csv", None, {"ratings": "ratings_Books.csv"}),
            Download(f"{_AMAZON}meta_Books.json.gz", None, {"items": "meta_Books.json.gz"}),
        ),
    ),
}
