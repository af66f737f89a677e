"""The text pipeline of Lima (2019), section 4.2.2."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import scipy.sparse as sp
import Stemmer

MIN_TOKENS = 5

# English function words by class. Longer stop lists also drop content words, and with them items.
_FUNCTION_WORDS = {
    "determiners": "a an the this that these those all any both each few more most no other own same some such",
    "pronouns": "i me my myself we our ours ourselves you your yours yourself yourselves he him his himself "
    "she her hers herself it its itself they them their theirs themselves",
    "questions": "what which who whom when where why how",
    "auxiliaries": "am is are was were be been being have has had having do does did doing can will should",
    "prepositions": "about above after against at before below between by down during for from in into of "
    "off on out over through to under until up with",
    "conjunctions": "and as because but if nor or so than while",
    "adverbs": "again further here just not now once only then there too very",
    "halves of contractions": "d ll m ma o re s t ve y ain aren couldn didn doesn don hadn hasn haven isn "
    "mightn mustn needn shan shouldn wasn weren won wouldn",
}
STOP_WORDS = frozenset(" ".join(_FUNCTION_WORDS.values()).split())

_FOREIGN_WORDS = frozenset(
    "il lo gli una uno di del della nel nella sua suo che ma se si non con molto per "  # Italian
    "le la les un une des du et est dans qui que pour avec sur au il elle "  # French
    "el los las en su sus por para como pero es de um uma os em seu não "  # Spanish, Portuguese
    "der die das ein eine einen und ist mit von zu den dem nicht sich auf het een van".split()  # German, Dutch
)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", _folded(text))


def words_and_stops(text: str) -> list[str]:
    """Doc2Vec's input: unstemmed words, with function words and the marks that end a sentence."""
    return re.findall(r"[^\W_]+|[.!?]", _folded(text))


def has_terms(text: str) -> bool:
    return not STOP_WORDS.issuperset(words(text))


def objection(text: str) -> str:
    """Why a description cannot be used, or nothing."""
    if not text:
        return "no description"
    every = words(text)
    if sum(word not in STOP_WORDS for word in every) < MIN_TOKENS:
        return f"fewer than {MIN_TOKENS} tokens"
    return "not in English" if _is_foreign(every) else ""


def _is_foreign(every: list[str]) -> bool:
    """Mostly in another script, or full of another language's function words. A foreign name is neither."""
    foreign = len(_FOREIGN_WORDS.intersection(every))
    english = sum(word in STOP_WORDS and len(word) > 1 and word not in _FOREIGN_WORDS for word in every)
    other_script = sum(word[0] > "\u036f" for word in every)
    return (foreign >= 3 and foreign > 3 * english) or 2 * other_script > len(every)


def term_counts(texts: Iterable[str]) -> sp.csr_array:
    """Items by Snowball stems."""
    stemmer = Stemmer.Stemmer("english")
    terms: dict[str, int] = {}
    columns, starts = [], [0]
    for text in texts:
        stems = stemmer.stemWords([word for word in words(text) if word not in STOP_WORDS])
        columns += [terms.setdefault(stem, len(terms)) for stem in stems]
        starts.append(len(columns))
    counts = sp.csr_array((np.ones(len(columns)), columns, starts), shape=(len(starts) - 1, len(terms)))
    counts.sum_duplicates()
    return counts


def idf_weighted(counts: sp.csr_array, spare_documents: int = 0) -> sp.csr_array:
    """Each count times ln(N / df), where N also counts any spare documents."""
    weighted = sp.csr_array(counts, copy=True)
    frequencies = np.bincount(weighted.indices)
    weighted.data *= np.log((weighted.shape[0] + spare_documents) / frequencies[weighted.indices])
    return weighted
