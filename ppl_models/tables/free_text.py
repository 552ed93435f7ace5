"""An input of free text: its length, and the main directions of its words' TF-IDF weights."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.files.table import Table
from ppl_models.files.text import distinct_texts

_FEWEST_TEXTS = 5  # That hold a word, for the model to keep it.
_FEWEST_WORDS, _MOST_WORDS = 20, 4000
_LEAST_KNOWN = 2.0  # Such words in the average text. Names and codes have fewer.
_MOST_TOPICS, _TEXTS_PER_TOPIC = 200, 10
_VARIANCE = 8.0  # Of all the topics together, where a number has 1.
_LEARNED_FROM = 20_000  # Texts.


def _counter(**options: Any) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(strip_accents="unicode", **options)


def _weighted(counts: Any, rarity: Array) -> Any:
    from sklearn.preprocessing import normalize

    return normalize(counts.log1p().multiply(rarity).tocsr())


@dataclass(frozen=True, eq=False)
class Text:
    """A column of free text. Its plain values are its features, as (feature, row), with NaN for a blank."""

    name: str
    words: tuple[str, ...]
    rarity: Array  # Each word's inverse document frequency.
    topics: Array  # (topic, word)
    centres: Array  # Of the features: the log of the number of words, and then the topics.
    blanks: int
    role: ClassVar[str] = "text"

    @classmethod
    def learn(cls, name: str, cells: pd.Series) -> Self | None:
        """Return the column of these cells, or None if they share too few words to be text."""
        from sklearn.utils.extmath import randomized_svd

        codes, texts = distinct_texts(cells)
        texts = list(dict.fromkeys(texts))[:: len(texts) // _LEARNED_FROM + 1]
        counter = _counter(
            min_df=_FEWEST_TEXTS, max_features=_MOST_WORDS, token_pattern=r"(?u)\b[^\W\d_]{2,}\b"
        )
        try:
            counts = counter.fit_transform(texts)
        except ValueError:  # No word is shared.
            return None
        if counts.shape[1] < _FEWEST_WORDS or counts.nnz < _LEAST_KNOWN * len(texts):
            return None
        rarity = 1 + np.log(len(texts) / counts.getnnz(axis=0))
        weights = _weighted(counts, rarity)
        count = min(_MOST_TOPICS, counts.shape[1], max(len(texts) // _TEXTS_PER_TOPIC, 1))
        topics = randomized_svd(weights, count, random_state=0)[2]
        values = weights @ topics.T
        size = np.sqrt(_VARIANCE / values.var(axis=0).sum())
        centres = np.append(
            np.mean([np.log1p(len(each.split())) for each in texts]), size * values.mean(axis=0)
        )
        words = tuple(counter.get_feature_names_out().tolist())
        return cls(name, words, rarity, (size * topics).astype(np.float32), centres, int(np.sum(codes < 0)))

    def read(self, table: Table) -> Array:
        """Return a table's features."""
        codes, texts = distinct_texts(table.frame[table.find(self.name)])
        weights = _weighted(_counter(vocabulary=self.words).transform([*texts, ""]), self.rarity)
        lengths = np.log1p([*(len(each.split()) for each in texts), np.nan])
        return (np.vstack([lengths, (weights @ self.topics.T).T]) - self.centres[:, None])[:, codes]

    def encode(self, values: Array) -> Array:
        """Return the features. A blank is a text of no words."""
        values = values.reshape(len(self.centres), values.shape[-1])
        return np.where(np.isnan(values), -self.centres[:, None], values)

    def decode(self, features: Array) -> Array:
        """Return the plain values of encoded features."""
        return np.vstack([np.where(features[0] == -self.centres[0], np.nan, features[0]), features[1:]])

    def is_unfamiliar(self, values: Array) -> Array:
        """Return which texts have no known word, or are unexpected blanks."""
        blank = np.isnan(values[0])
        return np.where(blank, not self.blanks, (values[1:] == -self.centres[1:, None]).all(axis=0))

    def grid(self) -> Array:
        """Refuse, since texts lie along no axis."""
        raise InputError(f"{self.name!r} is free text, which has no curve. A contrast can compare two texts.")

    def summary(self) -> str:
        """Return the line that `inspect` shows."""
        return f"{len(self.words):,} words, in {len(self.topics)} topics"
