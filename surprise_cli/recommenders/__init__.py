"""Algorithms that score items for users, and the choice of each user's best."""

from surprise_cli.core.families import Family
from surprise_cli.recommenders.adapters.implicit import Implicit
from surprise_cli.recommenders.adapters.lenskit import LensKit
from surprise_cli.recommenders.als import Als
from surprise_cli.recommenders.base import Recommender
from surprise_cli.recommenders.ease import Ease
from surprise_cli.recommenders.external import ExternalLists
from surprise_cli.recommenders.item_knn import ItemKnn
from surprise_cli.recommenders.pairwise import Bpr, Warp
from surprise_cli.recommenders.puresvd import PureSvd
from surprise_cli.recommenders.rating_knn import Knn, KnnCosine, KnnSvd
from surprise_cli.recommenders.vae import MultVae
from surprise_cli.recommenders.yardsticks import Obscure, Popular, Random

RECOMMENDERS: Family[Recommender] = Family(
    "algorithm",
    Recommender,
    Ease,
    ItemKnn,
    Als,
    Bpr,
    Warp,
    MultVae,
    PureSvd,
    KnnSvd,
    KnnCosine,
    Knn,
    Popular,
    Obscure,
    Random,
    Implicit,
    LensKit,
    ExternalLists,
)
