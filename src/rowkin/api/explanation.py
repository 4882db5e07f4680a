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
from rowkin.explanation.words import reasons, spell_cell, times
from rowkin.findings import Finding
from rowkin.plot_spec import with_plot_spec
from rowkin.records import Array

FILES = ("contributions.csv", "standard_errors.csv", "sentences.csv", "evidence.csv")


@dataclass(frozen=True)
class Spooled:
    """The results for all the `rows` of a large file, on disk, by the name of their file."""

    rows: int
    files: Mapping[str, Spool]


@dataclass(frozen=True, repr=False)
class Explanation(Overview):
    """Each row's contributions, and the model as a whole. `rowkin.plot` draws any of its frames.

    Rows are named by their number, from 1, or by `id`. For `bayes`, `evidence` holds each row's
    prior odds, log likelihoods, ratio and posterior, and whether it is unusual. If it is
    `spooled`, the frames here are of a sample of the rows, and `rowkin.write` writes them all.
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

    @property
    def row_count(self) -> int:
        """How many rows were explained, whether or not all are held here."""
        return self.spooled.rows if self.spooled else len(self.frame)

    def __repr__(self) -> str:
        return f"<Explanation of {self.row_count:,} rows by {self.name}>"

    @cached_property
    def permutation(self) -> pd.DataFrame | None:
        """The rise in loss when a column is shuffled. None without labelled, held-out rows."""
        return self.permute(self.worth_permuting)

    def _spread(self, columns: dict[str, Array]) -> pd.DataFrame:
        """A row for each row and class, from arrays of (rows, outputs)."""
        outputs = self.subject.family.n_outputs
        frame = pd.DataFrame(
            {name: each.ravel() for name, each in columns.items()},
            self.index.repeat(outputs),
            copy=False,
        )
        if outputs > 1:
            frame.insert(
                0, "class", np.tile(np.array(self.subject.classes, object), len(self.index))
            )
        return self._named(frame)

    def _named(self, frame: pd.DataFrame | None) -> pd.DataFrame | None:
        """Put the ids first, if there are any."""
        if frame is not None and self.ids is not None:
            frame, name = frame.copy(deep=False), str(self.ids.name)
            frame.insert(
                0,
                f"{name} (id)" if name in frame else name,
                self.ids.array.repeat(len(frame) // len(self.ids)),
            )
        return frame

    def _by_column(self, shares: Array) -> dict[str, Array]:
        return {
            self._heading(name): shares[:, place] for place, name in enumerate(self.subject.columns)
        }

    def _heading(self, name: object) -> str:
        taken = ("base", "prediction", *["class"] * (self.subject.family.n_outputs > 1))
        return f"{name} (input)" if name in taken else str(name)

    @cached_property
    def contributions(self) -> pd.DataFrame:
        """`base` and each column's contribution add up to `prediction`, all on the link scale."""
        linear_predictor = self.found.linear_predictor
        columns = {
            "base": np.broadcast_to(self.found.base, linear_predictor.shape),
            **self._by_column(self.found.shares),
        }
        if self.exposure is not None:
            exposure, name = self.exposure.to_numpy()[:, None], self._heading(self.exposure.name)
            with np.errstate(divide="ignore"):
                share = (
                    np.log(exposure)
                    if self.subject.family.scale.is_multiplicative
                    else (exposure - 1) * linear_predictor
                )
            columns[name], linear_predictor = columns.get(name, 0) + share, linear_predictor + share
        return self._spread(columns | {"prediction": linear_predictor})

    @cached_property
    def errors(self) -> pd.DataFrame | None:
        """The standard error of each sampled contribution. None where all are exact."""
        return (
            None if self.found.errors is None else self._spread(self._by_column(self.found.errors))
        )

    def _position(self, row: int | None, id: object) -> int:
        require((row is None) != (id is None), "Name a row by its number or by its id.")
        number = row_of_id(self.ids, id) if row is None else row
        require(
            1 <= number <= self.row_count,
            f"There is no row {number}: rows count from 1 to {self.row_count:,}.",
        )
        require(
            number in self.frame.index, f"Row {number} is not in the sample. Pick it with rows=."
        )
        return int(self.frame.index.get_loc(number))

    def waterfall(self, row: int | None = None, *, id: object = None) -> pd.DataFrame:
        """Each column's value and contribution in one row, largest first, for a unit of exposure.

        Of several classes it is the likeliest, against the mean of the others.
        """
        place, family = self._position(row, id), self.subject.family
        shares, base = self.found.shares[place], self.found.base
        rate = family.inverse_link((base + shares.sum(0))[None])[0]
        output, contrast = int(rate.argmax()), np.ones(1)
        if len(base) > 1:
            contrast = np.where(np.arange(len(base)) == output, 1, -1 / (len(base) - 1))
        values = [
            spell_cell(self.schema[name], self.frame[name].iat[place])
            for name in self.subject.columns
        ]
        steps = pd.DataFrame(
            {"value": values, "contribution": shares @ contrast},
            pd.Index(self.subject.columns, name="column"),
        )
        steps = steps.iloc[np.argsort(-np.abs(shares @ contrast), kind="stable")]
        of = self.subject.classes[output if len(base) > 1 else 1] if self.subject.classes else None
        label = f"row {self.frame.index[place]}" + (
            "" if self.ids is None else f" ({self.ids.name} {self.ids.iat[place]})"
        )
        return with_plot_spec(
            steps,
            "waterfall",
            base=float(base @ contrast),
            rate=float(rate[output]),
            of=of,
            scale=family.scale.name,
            row=label,
            start="average" if self.evidence is None else "prior",
        )

    def sentence(self, row: int | None = None, *, id: object = None) -> str:
        """The prediction against the average on the link scale, with its main reasons."""
        steps = self.waterfall(row, id=id)
        rate, move, scale = steps.attrs["rate"], steps["contribution"].sum(), steps.attrs["scale"]
        if self.evidence is not None:
            own = self.evidence.iloc[self._position(row, id)]
            return (
                f"Prior odds of {own['class']} of {times(np.log(own['prior_odds']))}, times a "
                f"likelihood ratio of {times(np.log(own['likelihood_ratio'] + 1e-300))}, "
                f"give a chance of {rate:.1%}{reasons(steps, scale)}."
                + " This row is unlikely under every class."
                * bool(own["unusual"])
            )
        unit = "" if self.exposure is None else f" for one unit of {self.exposure.name}"
        if scale == "identity":
            opening = (
                f"{rate:,.5g}{unit}: {abs(move):,.4g} {'above' if move >= 0 else 'below'} the "
                "average"
            )
        elif scale == "log":
            opening = f"{rate:,.4g}{unit}: {times(move)} times the average"
        else:
            opening = (
                f"A chance of {rate:.1%} of {steps.attrs['of']}: odds {times(move)} times the "
                "average"
            )
        return f"{opening}{reasons(steps, scale)}."

    @property
    def heights(self) -> Array:
        """Each row's prediction for a unit of exposure, or the chance of its likeliest class."""
        return self.subject.family.inverse_link(self.found.linear_predictor).max(1)

    @property
    def shown_rows(self) -> dict[int, str]:
        """The rows that were picked, or else the highest, the lowest and a typical one."""
        if self.picked:
            return dict.fromkeys(self.picked, "Picked")
        order = self.frame.index[np.argsort(self.heights, kind="stable")]
        names = (
            ("Surest", "Least sure") if self.subject.family.n_outputs > 1 else ("Highest", "Lowest")
        )
        return {
            int(order[-1]): names[0],
            int(order[0]): names[1],
            int(order[len(order) // 2]): "Typical",
        }

    def to_shap(self) -> Any:
        """A `shap.Explanation`, for one unit of exposure. It needs the shap package."""
        try:
            import shap
        except ImportError:
            raise OptionError("to_shap needs the shap package. Run: pip install shap") from None
        shares, columns = self.found.shares, list(self.subject.columns)
        output = slice(None) if shares.shape[2] > 1 else 0
        return shap.Explanation(
            shares[..., output],
            np.tile(self.found.base, (len(shares), 1))[:, output],
            self.frame[columns].to_numpy(),
            feature_names=columns,
            output_names=list(self.subject.classes) if shares.shape[2] > 1 else None,
        )

    def files(self) -> dict[str, Any]:
        if self.spooled:
            return dict.fromkeys(FILES) | dict(self.spooled.files)
        sentences = None
        if self.with_sentences:
            sentences = pd.DataFrame({"sentence": list(map(self.sentence, self.frame.index))})
        frames = (
            self.contributions,
            self.errors,
            self._named(sentences),
            self._named(self.evidence),
        )
        return dict(zip(FILES, frames, strict=True))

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


def rows_of_id(ids: pd.Series | None, id: object) -> pd.Index:
    """The numbers of the rows with this id."""
    if ids is None:
        raise OptionError("The model or the table has no id column. Pick the row by its number.")
    codes = entity_keys(pd.concat([id_texts(ids), id_texts([id])])).codes
    return ids.index[codes[:-1] == codes[-1]]


def row_of_id(ids: pd.Series | None, id: object) -> int:
    rows = rows_of_id(ids, id)
    require(
        len(rows) == 1,
        f"{len(rows)} rows have the id {id!r}. Check it, or pick the row by its number.",
    )
    return int(rows[0])
