"""What `explain` returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rowkin.data.ids import entity_keys, id_texts
from rowkin.data.output import Spool
from rowkin.errors import OptionError, require
from rowkin.explanation.overview import Overview
from rowkin.explanation.reasons import main_reasons, spell_cell
from rowkin.explanation.words import against_average, bayes_sentence, because, risk_sentence
from rowkin.findings import Finding
from rowkin.plot_spec import with_plot_spec
from rowkin.records import Array
from rowkin.runtime.parallel import blocks, single_threaded
from rowkin.spelling import option

FILES = ("contributions.csv", "standard_errors.csv", "sentences.csv", "evidence.csv")
# It bounds the memory for sorting each row's contributions.
_SENTENCES_AT_ONCE = 4_096


@dataclass(frozen=True)
class Spooled:
    """The results for all the `rows` of a large file, on disk, by the name of their file."""

    rows: int
    files: Mapping[str, Spool]


@dataclass(frozen=True, repr=False, kw_only=True)
class Explanation(Overview):
    """Each row's contributions, and the model as a whole. `rowkin.plot` draws any of its frames.

    Attributes
    ----------
    index
        The labels of the table's rows, which the frames of single rows keep.
    evidence
        For `bayes`: each row's prior odds, log likelihoods, ratio and posterior, and whether it is
        unusual.
    permute
        Computes the `permutation` of some columns, which waits until it is asked for.
    picked
        The numbers of the rows that the report is to show.
    spooled
        If it is set, the frames here are of a sample of the rows. `rowkin.write` writes them all.
    """

    name: str
    index: pd.Index
    ids: pd.Series | None
    exposure: pd.Series | None
    findings: tuple[Finding, ...]
    evidence: pd.DataFrame | None
    permute: Callable[[set[str]], pd.DataFrame | None]
    picked: tuple[int, ...] = ()
    with_sentences: bool = False
    spooled: Spooled | None = None

    def __repr__(self) -> str:
        return f"<Explanation of {self.row_count:,} rows by {self.name}>"

    @property
    def row_count(self) -> int:
        """How many rows were explained, whether or not all are held here."""
        return self.spooled.rows if self.spooled else len(self.frame)

    @cached_property
    def contributions(self) -> pd.DataFrame:
        """`base` and each column's contribution add up to `prediction`, all on the link scale."""
        prediction = self.found.linear_predictor
        columns = {"base": np.broadcast_to(self.found.base, prediction.shape)}
        columns |= self._by_heading(self.found.shares)
        if self.exposure is not None:
            exposure = self.exposure.to_numpy()[:, None]
            share = self.subject.family.scale.exposure_term(exposure, prediction)
            # The exposure may be an input too.
            heading = self._heading(self.exposure.name)
            columns[heading] = columns.get(heading, 0) + share
            prediction = prediction + share
        return self._long_frame(columns | {"prediction": prediction})

    @cached_property
    def errors(self) -> pd.DataFrame | None:
        """The standard error of each sampled contribution. None where all are exact."""
        if self.found.errors is None:
            return None
        return self._long_frame(self._by_heading(self.found.errors))

    @cached_property
    def permutation(self) -> pd.DataFrame | None:
        """The rise in loss when a column is shuffled. None without labelled, held-out rows."""
        return self.permute(self.worth_permuting)

    @property
    def heights(self) -> Array:
        """Each row's prediction for a unit of exposure, or the chance of its likeliest class."""
        return self.subject.family.inverse_link(self.found.linear_predictor).max(axis=1)

    @property
    def shown_rows(self) -> dict[int, str]:
        """The rows that were picked, or else the highest, the lowest and a typical one."""
        if self.picked:
            return dict.fromkeys(self.picked, "Picked")
        order = self.frame.index[np.argsort(self.heights, kind="stable")]
        top, bottom = ("Surest", "Least sure") if self._output_labels else ("Highest", "Lowest")
        return {int(order[-1]): top, int(order[0]): bottom, int(order[len(order) // 2]): "Typical"}

    def waterfall(self, row: int | None = None, *, id: object = None) -> pd.DataFrame:
        """One row's contributions, for a unit of exposure.

        Of several classes they are those of the likeliest, against the mean of the others.

        Parameters
        ----------
        row, id
            The row's number, counted from 1, or else its id.

        Returns
        -------
        DataFrame
            Each column's `value`, as text, and its `contribution`, largest first.
        """
        position = self._position(row, id)
        (output,), (mean,), (shares,) = self._highest_outputs(slice(position, position + 1))
        names = self.subject.columns
        values = [spell_cell(self.schema[name], self.frame[name].iat[position]) for name in names]
        steps = pd.DataFrame(
            {"value": values, "contribution": shares}, index=pd.Index(names, name="column")
        )
        label = f"row {self.frame.index[position]}"
        if self.ids is not None:
            label += f" ({self.ids.name} {self.ids.iat[position]})"
        return with_plot_spec(
            steps.iloc[np.argsort(-np.abs(shares), kind="stable")],
            "waterfall",
            base=float(self.found.base @ _against_the_rest(len(self.found.base))[output]),
            rate=mean,
            of=self.subject.task.output_label(output),
            scale=self.subject.family.scale.name,
            is_multiplicative=self.subject.family.scale.is_multiplicative,
            row=label,
            start="average" if self.evidence is None else "prior",
        )

    def sentence(self, row: int | None = None, *, id: object = None) -> str:
        """One row's prediction against the average on the link scale, with its main reasons.

        A risk is set against that of a typical row, and its reasons are in percentage points.

        Parameters
        ----------
        row, id
            The row's number, counted from 1, or else its id.
        """
        position = self._position(row, id)
        return self._sentences(slice(position, position + 1))[0]

    def to_shap(self) -> Any:
        """A `shap.Explanation`, for one unit of exposure. It needs the shap package."""
        try:
            import shap
        except ImportError:
            raise OptionError("to_shap needs the shap package. Run: pip install shap") from None
        names = list(self.subject.columns)
        # shap has an axis for the outputs only where there are several.
        outputs = slice(None) if self._output_labels else 0
        return shap.Explanation(
            values=self.found.shares[..., outputs],
            base_values=np.tile(self.found.base, (len(self.frame), 1))[:, outputs],
            data=self.frame[names].to_numpy(),
            feature_names=names,
            output_names=self._output_labels or None,
        )

    def files(self) -> dict[str, Any]:
        if self.spooled:
            return dict.fromkeys(FILES) | dict(self.spooled.files)
        sentences = None
        if self.with_sentences:
            pieces = blocks(len(self.frame), _SENTENCES_AT_ONCE)
            texts = [text for rows in pieces for text in self._sentences(rows)]
            sentences = self._with_ids(pd.DataFrame({"sentence": texts}))
        evidence = None if self.evidence is None else self._with_ids(self.evidence)
        return dict(zip(FILES, (self.contributions, self.errors, sentences, evidence), strict=True))

    def summary(self) -> dict[str, Any]:
        errors = self.found.errors
        return {
            "model": self.name,
            "rows": self.row_count,
            "rows_summarised": len(self.frame),
            "scale": self.subject.family.scale.name,
            "exact": errors is None,
            "mean_standard_error": 0 if errors is None else errors.mean(),
            "importance": self.importance,
            "permutation": self.permutation,
            "first_layer": self.first_layer,
            "interactions": self.interactions,
            "shown": [{"row": row, "sentence": self.sentence(row)} for row in self.shown_rows],
            "findings": [finding.summary() for finding in self.findings],
        }

    def _position(self, row: int | None, id: object) -> int:
        require((row is None) != (id is None), "Name a row by its number or by its id.")
        number = row_of_id(self.ids, id) if row is None else row
        require(
            1 <= number <= self.row_count,
            f"There is no row {number}: rows count from 1 to {self.row_count:,}.",
        )
        require(
            number in self.frame.index,
            f"Row {number} is not in the sample. Pick it with {option('rows', int(number))}.",
        )
        return int(self.frame.index.get_loc(number))

    def _highest_outputs(self, rows: slice) -> tuple[list[int], list[float], Array]:
        """Which output has the highest mean in each row, that mean, and its contributions."""
        shares = self.found.shares[rows]
        means = self.subject.family.inverse_link(self.found.base + shares.sum(axis=1))
        outputs = means.argmax(axis=1)
        contrasts = _against_the_rest(len(self.found.base))[outputs]
        contributions = np.einsum("rco,ro->rc", shares, contrasts)
        return outputs.tolist(), means.max(axis=1).tolist(), contributions

    def _sentences(self, rows: slice) -> list[str]:
        task = self.subject.task
        scale = self.subject.family.scale
        outputs, means, contributions = self._highest_outputs(rows)
        cells = self.frame.iloc[rows][list(self.subject.columns)]
        reasons = main_reasons(contributions, cells, self.schema)
        if self.evidence is not None:
            evidence = self.evidence.iloc[rows].to_dict("records")
            return [
                bayes_sentence(own, mean, because(why, scale))
                for own, mean, why in zip(evidence, means, reasons, strict=True)
            ]
        if name := task.risk_name:
            return [
                risk_sentence(name, risk, typical, why)
                for (risk, typical), why in zip(self._risks[rows].tolist(), reasons, strict=True)
            ]
        per = "" if self.exposure is None else f" for one unit of {self.exposure.name}"
        sentences = []
        for output, mean, why in zip(outputs, means, reasons, strict=True):
            comparison = against_average(why.total, scale)
            opening = task.prediction_phrase(mean, output, per=per, comparison=comparison)
            sentences.append(f"{opening}{because(why, scale)}.")
        return sentences

    @cached_property
    def _risks(self) -> Array:
        """Each row's risk, and what it would be if no column contributed."""
        subject = self.subject
        own = self.found.linear_predictor
        if subject.family.n_shape:
            # A risk may also depend on what is not explained, such as a competing cause.
            with single_threaded():
                own = subject.linear_predictor(subject.encode(self.frame))
        typical = own.copy()
        typical[:, 0] = self.found.base[0]
        return np.hstack([subject.family.inverse_link(each) for each in (own, typical)])

    def _heading(self, name: object) -> str:
        """A column's name, kept apart from those that `contributions` adds."""
        is_taken = name in ("base", "prediction") or (name == "class" and self._output_labels)
        return f"{name} (input)" if is_taken else str(name)

    def _by_heading(self, shares: Array) -> dict[str, Array]:
        names = self.subject.columns
        return {self._heading(name): shares[:, index] for index, name in enumerate(names)}

    def _long_frame(self, columns: Mapping[str, Array]) -> pd.DataFrame:
        """A row for each row and output, from arrays of shape (rows, outputs)."""
        flat = {name: values.ravel() for name, values in columns.items()}
        index = self.index.repeat(self.subject.family.n_outputs)
        frame = pd.DataFrame(flat, index=index, copy=False)
        if labels := self._output_labels:
            frame.insert(0, "class", np.tile(np.array(labels, object), len(self.index)))
        return self._with_ids(frame)

    def _with_ids(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Put the ids first, if there are any."""
        if self.ids is None:
            return frame
        name = str(self.ids.name)
        heading = f"{name} (id)" if name in frame else name
        frame = frame.copy(deep=False)
        frame.insert(0, heading, self.ids.array.repeat(len(frame) // len(self.ids)))
        return frame


def _against_the_rest(n_outputs: int) -> Array:
    """For each output, the weights that take from it the mean of any others."""
    return np.where(np.eye(n_outputs, dtype=bool), 1, -1 / max(n_outputs - 1, 1))


def rows_of_id(ids: pd.Series | None, id: object) -> pd.Index:
    """The numbers of the rows with this id."""
    if ids is None:
        raise OptionError("The model or the table has no id column. Pick the row by its number.")
    codes = entity_keys(pd.concat([id_texts(ids), id_texts([id])])).codes
    return ids.index[codes[:-1] == codes[-1]]


def row_of_id(ids: pd.Series | None, id: object) -> int:
    rows = rows_of_id(ids, id)
    assert ids is not None
    holders = f"{len(rows):,} rows have" if len(rows) else "No row has"
    require(
        len(rows) == 1,
        f"{holders} the id {id!r} in {ids.name!r}. Check it, or pick the row by its number.",
    )
    return int(rows[0])
