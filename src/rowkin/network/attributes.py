"""The columns of a node table as numbers that can be averaged over neighbours."""

import numpy as np
import pandas as pd

from rowkin.data.schema import Schema
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.normal_scores import NormalScores
from rowkin.records import Array, Record

_MOST_WORDS = 10_000
_MOST_CELLS = 30_000_000


class Topics(Record, frozen=True):
    """Free text as its leading directions in tf-idf space."""

    column: str
    words: tuple[str, ...]
    rarity: Array
    directions: Array

    @classmethod
    def learn(cls, cells: pd.Series, most: int) -> "Topics | None":
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.utils.extmath import randomized_svd

        counter = TfidfVectorizer(binary=True, min_df=3, max_features=_MOST_WORDS)
        try:
            matrix = counter.fit_transform(cells.dropna().iloc[:: len(cells) // 50_000 + 1])
        except ValueError:  # No word occurs in three rows.
            return None
        directions = randomized_svd(matrix, min(most, *matrix.shape), random_state=0)[2]
        return cls(
            str(cells.name),
            tuple(counter.get_feature_names_out()),
            counter.idf_,
            directions.astype(np.float32),
        )

    def of(self, cells: pd.Series) -> Array:
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.preprocessing import normalize

        found = CountVectorizer(vocabulary=self.words, binary=True).transform(
            [*cells.array.categories, ""]
        )
        # The factor puts a text on a par with a few standardised numbers.
        return (6 * normalize(found.multiply(self.rarity).tocsr()) @ self.directions.T).astype(
            np.float32
        )[cells.array.codes]

    @property
    def names(self) -> list[str]:
        return [
            f"{self.column} topic {number + 1} "
            f"({', '.join(self.words[at] for at in np.argsort(-np.abs(row))[:2])})"
            for number, row in enumerate(self.directions)
        ]


class Attributes(Record, frozen=True):
    """Normal scores of numbers and centred levels of categories, and then topics of text."""

    encoder: Encoder
    scores: NormalScores
    topics: tuple[Topics, ...]

    @classmethod
    def learn(cls, schema: Schema, frame: pd.DataFrame) -> "Attributes":
        texts = [column.name for column in schema.columns if column.kind == "text"]
        encoder = Encoder.learn(schema.without(texts), frame)
        most = int(np.clip(_MOST_CELLS // len(frame) // max(len(texts), 1), 8, 256))
        topics = filter(None, (Topics.learn(frame[name], most) for name in texts))
        return cls(
            encoder, NormalScores.learn(encoder.encode(frame), np.ones(len(frame))), tuple(topics)
        )

    def of(self, frame: pd.DataFrame, nodes: Array, size: int) -> Array:
        """A row for each of `size` nodes; zeros for those that the frame lacks."""
        parts = [self.scores.of(self.encoder.values(frame))] if self.scores.parts else []
        parts += [each.of(frame[each.column]) for each in self.topics]
        matrix = np.zeros((size, sum(part.shape[1] for part in parts)), np.float32)
        matrix[nodes] = np.hstack([np.zeros((len(frame), 0), np.float32), *parts], dtype=np.float32)
        return matrix

    def leading(self, most: int) -> dict[str, int]:
        """The names and places of the numbers, commonest levels and first topics."""
        groups = [
            [feature.name]
            if feature.levels is None
            else [f"{feature.name} = {level}" for level in (*feature.levels, "")][: part.width]
            for feature, part in zip(self.encoder.info, self.scores.parts, strict=True)
        ]
        groups += [each.names for each in self.topics]
        named = [(rank, name) for group in groups for rank, name in enumerate(group)]
        wanted = [rank == 0 or len(group) > 2 for group in groups for rank in range(len(group))]
        order = sorted(np.flatnonzero(wanted).tolist(), key=lambda place: named[place][0])
        return {named[place][1]: place for place in sorted(order[:most])}
