"""Models turn items into vectors (Lima 2019, section 2.5)."""

import tempfile
from pathlib import Path
from typing import ClassVar

import numpy as np
import scipy.sparse as sp
from pydantic import Field

from surprise_cli.core.components import Component
from surprise_cli.core.errors import DataError, import_extra
from surprise_cli.core.families import Family
from surprise_cli.core.hashing import digest
from surprise_cli.core.threads import serial_blas
from surprise_cli.data import text
from surprise_cli.data.dataset import Dataset, Need
from surprise_cli.data.vectors import Matrix


class Model(Component):
    """For your own, set `name` and `needs`, and write `vectors`."""

    needs: ClassVar[tuple[Need, ...]]  # What an item must have to be in the catalogue.
    signed: ClassVar[bool] = False  # Whether its vectors are sure to hold negative values.
    content: ClassVar[bool] = True  # Whether it places items by what they are, and not by who chose them.
    aspect: ClassVar[str] = "content"
    alike: ClassVar[str] = "their vectors say so"  # Ends the sentence "Items are alike when".
    slow: ClassVar[bool] = False  # Whether to build it in the background.
    cached: ClassVar[bool] = True

    @property
    def folders(self) -> list[Path]:
        """Any that it reads, and whose content its vectors depend on."""
        return []

    def inputs(self, dataset: Dataset) -> str:
        """A key for the data that the vectors are made from."""
        return dataset.ratings.key

    def vectors(self, dataset: Dataset) -> Matrix:
        """One row for each item of the catalogue."""
        raise NotImplementedError

    def weighted(self, vectors: Matrix) -> Matrix:
        """The vectors as the Euclidean and cosine distances take them."""
        return vectors


class TextModel(Model):
    alike = "their descriptions are"

    def texts(self, dataset: Dataset) -> list[str]:
        return list(dataset.items.require_descriptions(f"Model '{self.name}'"))

    def inputs(self, dataset: Dataset) -> str:
        return digest(self.texts(dataset))


class Terms(TextModel):
    """Term counts of each description; for Euclidean and cosine, times ln(N / df)."""

    name = "terms"
    code = "C"
    needs: ClassVar[tuple[Need, ...]] = ("english", "ratings")

    def vectors(self, dataset: Dataset) -> Matrix:
        return text.term_counts(self.texts(dataset))

    def weighted(self, vectors: Matrix) -> Matrix:
        return text.idf_weighted(vectors)


class Doc2Vec(TextModel):
    """PV-DBOW vectors of each description, with the parameters of Lima's Appendix C."""

    name = "doc2vec"
    code = "D"
    needs_library = "gensim"
    needs = ("english", "ratings")
    signed = slow = True

    dimensions: int = Field(100, ge=1, le=4096)
    epochs: int = Field(100, ge=1, le=10_000)
    seed: int = Field(23, ge=0, lt=2**32)

    def vectors(self, dataset: Dataset) -> Matrix:
        doc2vec = import_extra("gensim.models.doc2vec")
        with tempfile.TemporaryDirectory() as folder, serial_blas():
            # From a file, gensim trains without the GIL, so other stages run beside it.
            corpus = Path(folder, "corpus.txt")
            lines = (" ".join(text.words_and_stops(description)) + "\n" for description in self.texts(dataset))
            corpus.write_text("".join(lines), encoding="utf-8")
            try:
                model = doc2vec.Doc2Vec(
                    corpus_file=str(corpus),
                    dm=0,
                    vector_size=self.dimensions,
                    window=5,
                    alpha=0.025,
                    min_alpha=0.001,
                    min_count=2,
                    sample=0,
                    negative=5,
                    epochs=self.epochs,
                    seed=self.seed,
                    workers=1,  # More would give other vectors on every run.
                )
            except RuntimeError as error:
                raise DataError(f"Doc2Vec needs words that occur at least twice ({error}).") from error
        return model.dv.vectors


class TitleWords(Terms):
    """The terms of each item's title, for catalogues that have no other text."""

    name = "titles"
    code = ""
    needs = ("titles",)
    alike = "their titles share words"

    def texts(self, dataset: Dataset) -> list[str]:
        return list(dataset.items.require_titles(f"Model '{self.name}'"))

    def weighted(self, vectors: Matrix) -> Matrix:
        # In a small shop every title may hold the brand, and a weight of 0 could leave one with no direction.
        return text.idf_weighted(vectors, spare_documents=1)


class TasteModel(Model):
    needs = ("ratings",)
    content = False
    aspect = "taste"
    alike = "the same people chose them"


class Audience(TasteModel):
    """A 1 for each user who chose the item, and a dimension of its own, of length sqrt(shrink).

    Its cosine is both / sqrt((n_i + shrink) (n_j + shrink)), so items that one person happened to choose together are
    not taken for the same. The values of ratings, play counts and quantities play no part.
    """

    name = "audience"
    cached = False

    shrink: float = Field(10, ge=0)

    def inputs(self, dataset: Dataset) -> str:
        return dataset.ratings.known_key

    def vectors(self, dataset: Dataset) -> Matrix:
        choosers = dataset.ratings.matrix(binary=True).T.tocsr()
        own = np.sqrt(self.shrink) * sp.eye_array(choosers.shape[0], format="csr")
        return sp.hstack([choosers, own], format="csr")


class RatingColumns(TasteModel):
    """The item's column of the rating matrix, 0 where unrated; with `binary`, 1 for any rating."""

    name = "ratings"
    code = "U"
    cached = False

    binary: bool = False

    def vectors(self, dataset: Dataset) -> Matrix:
        return dataset.ratings.matrix(self.binary).T.tocsr()


class Svd(TasteModel):
    """Rows of Q in the truncated SVD R = U S Q', not scaled by the singular values."""

    name = "svd"
    code = "V"
    signed = True

    rank: int = Field(100, ge=1, le=4096)

    def vectors(self, dataset: Dataset) -> Matrix:
        from scipy.sparse.linalg import svds

        matrix = dataset.ratings.matrix()
        with serial_blas():
            if min(matrix.shape) <= 2 * self.rank:
                _, strengths, factors = np.linalg.svd(matrix.toarray(), full_matrices=False)
            else:
                _, strengths, factors = svds(matrix, self.rank, tol=1e-4, rng=0, return_singular_vectors="vh")
        strongest = np.argsort(-strengths)[: self.rank]
        # Directions beyond the matrix's own rank are arbitrary.
        return np.ascontiguousarray(factors[strongest[strengths[strongest] >= 1e-7 * strengths.max()]].T)


class OwnVectors(Model):
    """Your own embeddings, as given."""

    name = "vectors"
    needs = ("vectors",)
    aspect = "the space of your vectors"
    alike = "your vectors say so"
    cached = False

    def inputs(self, dataset: Dataset) -> str:
        matrix = self.vectors(dataset)
        return digest(matrix) if isinstance(matrix, np.ndarray) else digest(matrix.indptr, matrix.indices, matrix.data)

    def vectors(self, dataset: Dataset) -> Matrix:
        assert dataset.vectors is not None, "choosing the catalogue has checked this"
        return dataset.vectors.matrix


class TopicFlags(Model):
    """1 for each genre, tag or category that the item has."""

    name = "topics"
    needs = ("topics",)
    alike = "they share topics"
    cached = False

    def inputs(self, dataset: Dataset) -> str:
        flags = sp.csr_array(self.vectors(dataset))
        return digest(flags.indptr, flags.indices)

    def vectors(self, dataset: Dataset) -> Matrix:
        return dataset.items.require_topics("Model 'topics'").membership


class Sentence(TextModel):
    """Each description through a sentence encoder: a Hugging Face name, or a folder."""

    name = "sentence"
    needs_library = "sentence_transformers"
    needs = ("descriptions",)
    signed = slow = True

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"

    @property
    def folders(self) -> list[Path]:
        return [Path(self.encoder)] if Path(self.encoder).is_dir() else []

    def inputs(self, dataset: Dataset) -> str:
        return digest(super().inputs(dataset), *self.folders)

    def vectors(self, dataset: Dataset) -> Matrix:
        library = import_extra("sentence_transformers")
        try:
            encoder = library.SentenceTransformer(self.encoder)
        except (OSError, ValueError) as error:
            raise DataError(f"Cannot load the encoder '{self.encoder}': {error}") from error
        # Padding perturbs a batch, so each distinct text is encoded once: equal texts get equal vectors.
        distinct, rows = np.unique(np.array(self.texts(dataset), object), return_inverse=True)
        return encoder.encode(list(distinct), show_progress_bar=False)[rows]


MODELS: Family[Model] = Family(
    "model", Model, Audience, RatingColumns, Svd, OwnVectors, TopicFlags, Terms, TitleWords, Doc2Vec, Sentence
)
