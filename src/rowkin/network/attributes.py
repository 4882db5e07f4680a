"""The columns of a node table as numbers that can be averaged over neighbours."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rowkin.data.files import Table
from rowkin.data.schema import Schema
from rowkin.data.words import word_lists
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.normal_scores import NormalScores
from rowkin.records import Array, Record

# A word in fewer rows than this tells nothing of a topic.
_FEWEST_ROWS_OF_A_WORD = 3
# These bound the size of the decomposition, and of the model file that holds its directions.
_MOST_WORDS = 10_000
_MOST_ROWS_LEARNED_FROM = 50_000
# Every node holds every topic, so a larger table gets fewer, within these limits.
_TOPIC_CELL_BUDGET = 30_000_000
_FEWEST_TOPICS = 8
_MOST_TOPICS = 256
# A text has unit length, and this factor puts it on a par with a few standardised numbers.
_TEXT_SCALE = 6
_WORDS_IN_A_NAME = 2


class Topics(Record, frozen=True):
    """Free text as its leading directions in tf-idf space: latent semantic analysis.

    `rarity` is each word's inverse document frequency, and `directions` has a row for each topic.
    Without `has_ngrams`, as in format 1, words are split as scikit-learn splits them.
    """

    column: str
    words: tuple[str, ...]
    rarity: Array
    directions: Array
    has_ngrams: bool = False

    @classmethod
    def learn(cls, cells: pd.Series, n_topics: int) -> Topics | None:
        """None if no word is common enough."""
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.utils.extmath import randomized_svd

        stride = len(cells) // _MOST_ROWS_LEARNED_FROM + 1
        vectoriser = TfidfVectorizer(
            analyzer=list, binary=True, min_df=_FEWEST_ROWS_OF_A_WORD, max_features=_MOST_WORDS
        )
        try:
            tf_idf = vectoriser.fit_transform(word_lists(cells.dropna().iloc[::stride]))
        except ValueError:
            return None
        _, _, directions = randomized_svd(tf_idf, min(n_topics, *tf_idf.shape), random_state=0)
        return cls(
            column=str(cells.name),
            words=tuple(vectoriser.get_feature_names_out()),
            rarity=vectoriser.idf_,
            directions=directions.astype(np.float32),
            has_ngrams=True,
        )

    def of(self, cells: pd.Series) -> Array:
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.preprocessing import normalize

        # Each distinct text is read once. A missing one has the code -1, which picks the last.
        texts = pd.Series([*cells.array.categories, ""])
        vectoriser = CountVectorizer(
            analyzer=list if self.has_ngrams else "word", vocabulary=self.words, binary=True
        )
        has_word = vectoriser.transform(word_lists(texts) if self.has_ngrams else texts)
        tf_idf = normalize(has_word.multiply(self.rarity).tocsr())
        topics = _TEXT_SCALE * tf_idf @ self.directions.T
        return topics.astype(np.float32)[cells.array.codes]

    @property
    def names(self) -> list[str]:
        names = []
        for number, direction in enumerate(self.directions, start=1):
            heaviest = np.argsort(-np.abs(direction))[:_WORDS_IN_A_NAME]
            words = ", ".join(self.words[index] for index in heaviest)
            names.append(f"{self.column} topic {number} ({words})")
        return names


class Attributes(Record, frozen=True):
    """Normal scores of numbers and centred levels of categories, and then topics of text."""

    encoder: Encoder
    scores: NormalScores
    topics: tuple[Topics, ...]

    @classmethod
    def learn(cls, schema: Schema, frame: pd.DataFrame) -> Attributes:
        text_columns = [column.name for column in schema.columns if column.kind == "text"]
        encoder = Encoder.learn(schema.without(text_columns), frame)
        scores = NormalScores.learn(encoder.encode(frame), np.ones(len(frame)))
        affordable = _TOPIC_CELL_BUDGET // len(frame) // max(len(text_columns), 1)
        n_topics = int(np.clip(affordable, _FEWEST_TOPICS, _MOST_TOPICS))
        topics = (Topics.learn(frame[name], n_topics) for name in text_columns)
        return cls(encoder, scores, tuple(filter(None, topics)))

    @property
    def n_scores(self) -> int:
        """The number of columns before the topics."""
        return int(self.scores.starts[-1])

    def of_rows(self, frame: pd.DataFrame) -> Array:
        # The empty block gives the result its rows, even if there are no attributes.
        blocks = [np.zeros((len(frame), 0), np.float32)]
        if self.scores.parts:
            blocks.append(self.scores.of(self.encoder.values(frame)))
        blocks += [topics.of(frame[topics.column]) for topics in self.topics]
        return np.hstack(blocks, dtype=np.float32)

    def of(self, frame: pd.DataFrame, nodes: Array, n_nodes: int) -> Array:
        """A row for each node, given the node of each row; zeros for those that have none."""
        rows = self.of_rows(frame)
        matrix = np.zeros((n_nodes, rows.shape[1]), np.float32)
        matrix[nodes] = rows
        return matrix

    def leading(self, most: int) -> dict[str, int]:
        """The names and indices of the `most` telling columns, in their own order.

        Each attribute's first column (its number, commonest level or first topic) comes before any
        attribute's second, and so on.
        """
        names: list[str] = []
        rank_by_index: dict[int, int] = {}
        for group in self._names_by_attribute():
            # The second of two levels only mirrors the first.
            n_useful = len(group) if len(group) > 2 else min(len(group), 1)
            rank_by_index |= {len(names) + rank: rank for rank in range(n_useful)}
            names += group
        chosen = sorted(rank_by_index, key=rank_by_index.__getitem__)[:most]
        return {names[index]: index for index in sorted(chosen)}

    def _names_by_attribute(self) -> list[list[str]]:
        groups = []
        for feature, part in zip(self.encoder.info, self.scores.parts, strict=True):
            if feature.levels is None:
                groups.append([feature.name])
            else:
                levels = (*feature.levels, "")[: part.width]
                groups.append([f"{feature.name} = {level}" for level in levels])
        return groups + [topics.names for topics in self.topics]


def attribute_matrix(table: Table, columns: Sequence[str], nodes: Array, n_nodes: int) -> Array:
    """Some columns of a table as a row for each node, where the coding need not be kept."""
    schema, frame = Schema.learn(table, columns)
    return Attributes.learn(schema, frame).of(frame, nodes, n_nodes)
