"""One readable JSON file that scores a patient. docs/signature-format.md is the specification."""

import itertools
import re
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from .errors import InputError, listing
from .models.linear_score import LinearScore
from .models.splines import Spline
from .output import PathLike, write_whole
from .readers.content import read_file, to_text
from .spectra.recipe import Frozen, Limits, Positive, Recipe, window_bins
from .spectra.settings import settings_from

FORMAT, FORMAT_VERSION = "msengine-signature", 2
Share = Annotated[float, Meta(ge=0, le=1)]


class Assay(Frozen, frozen=True):
    """What identifies an Olink feature in another run, or on another platform."""

    assay: str | None = None
    olink_id: str | None = None
    uniprot: str | None = None
    panel: str | None = None


class Term(Frozen, frozen=True):
    """Adds weight * (x - center) / scale and any spline of x, with `fill` standing in for a missing x.

    `mean` and `sd` describe the training values, for the check that a sample resembles them. A term
    whose `source` is the sheet reads a clinical column; with a `level`, x is 1 for that category.
    """

    feature: str
    weight: float
    center: float = 0.0
    scale: Positive = 1.0
    fill: float | None = None
    mean: float | None = None
    sd: Positive | None = None
    source: Literal["feature", "sheet"] = "feature"
    level: str | None = None
    kind: Literal["linear", "spline"] = "linear"
    spline: Spline | None = None

    def __post_init__(self) -> None:
        if (self.kind == "spline") != (self.spline is not None):
            raise InputError(f"{self.feature}: a term of kind spline, and only that, needs a spline")
        if self.level is not None and self.source != "sheet":
            raise InputError(f'{self.feature}: a term with a level needs "source": "sheet"')

    @property
    def influence(self) -> float:
        """How far one training SD moves the score."""
        straight = abs(self.weight) * (self.sd or self.scale) / self.scale
        if self.spline is None:
            return straight
        return straight + float(self.spline(np.linspace(self.spline.low, self.spline.high, 50)).std())

    @property
    def label(self) -> str:
        return self.feature if self.level is None else f"{self.feature}: {self.level}"


class LogisticLink(Frozen, frozen=True, tag_field="kind", tag="logistic"):
    """Probability = expit(intercept + slope * score), among people with this prevalence."""

    intercept: float
    slope: float
    prevalence: Annotated[float, Meta(gt=0, lt=1)]
    shrinkage: Share = 1.0
    score_range: tuple[float, float] | None = None


class SurvivalLink(Frozen, frozen=True, tag_field="kind", tag="survival"):
    """Survival = baseline_survival ** exp(slope * (score - center)), up to the last of `times`."""

    center: float
    slope: float
    times: Annotated[tuple[float, ...], Meta(min_length=2)]
    baseline_survival: tuple[Share, ...]
    shrinkage: Share = 1.0
    score_range: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if len(self.times) != len(self.baseline_survival) or any(a >= b for a, b in itertools.pairwise(self.times)):
            raise InputError("times must rise, with one baseline_survival each")
        if any(a < b for a, b in itertools.pairwise(self.baseline_survival)):
            raise InputError("baseline_survival may not rise")


class ReferenceLimits(Frozen, frozen=True):
    """Where the score of the study's reference material should lie."""

    low: float
    high: float
    samples: int


class Signature(Frozen, frozen=True, kw_only=True):
    """score = the sum of the terms. A score above `cutoff` is in the high group."""

    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    model: str = "published"
    description: str = ""
    terms: Annotated[tuple[Term, ...], Meta(min_length=1)]
    reference_levels: dict[str, str] = {}  # noqa: RUF012 (msgspec copies it)
    cutoff: float | None = None
    max_missing_weight: Share = 0.3
    max_departure: Positive | None = None
    min_spread: float = 0.0
    training: dict[str, Any] = {}  # noqa: RUF012 (msgspec copies it)
    link: LogisticLink | SurvivalLink | None = None
    score_quantiles: tuple[float, ...] = ()
    reference: ReferenceLimits | None = None
    scale_id: str | None = None
    recipe: Recipe | None = None
    assays: dict[str, Assay] = {}  # noqa: RUF012 (msgspec copies it)

    def __post_init__(self) -> None:
        if any(term.level is not None and term.feature not in self.reference_levels for term in self.terms):
            raise InputError("a term with a level needs its column's entry in reference_levels")
        if any(a > b for a, b in itertools.pairwise(self.score_quantiles)):
            raise InputError("score_quantiles may not fall")
        if self.link and self.link.score_range and self.link.score_range[0] > self.link.score_range[1]:
            raise InputError("score_range must run from low to high")
        if self.recipe is None:
            return
        if self.scale_id != self.recipe.id:
            raise InputError("its recipe has been edited: it no longer has the hash in scale_id")
        if unknown := set(self.features) - {window.name for window in self.recipe.bins}:
            raise InputError(f"its recipe has no bin called {listing(sorted(unknown))}")

    @property
    def features(self) -> list[str]:
        return [term.feature for term in self.terms if term.source == "feature"]

    @property
    def linear_score(self) -> LinearScore:
        """Scores an array of samples by terms."""
        numbers = np.array([(term.weight, term.center, term.scale, term.fill) for term in self.terms], np.float64)
        weight, center, scale, fill = numbers.T
        splines = {j: term.spline for j, term in enumerate(self.terms) if term.spline}
        return LinearScore(np.arange(len(self.terms)), weight, center, scale, fill, splines)

    def save(self, path: PathLike, force: bool = False) -> None:
        text = msgspec.json.format(msgspec.json.encode(self), indent=2).decode()
        # A list of numbers reads better on one line.
        text = re.sub(r"\[\n[-+\d.eE,\s]+\]", lambda numbers: "[" + " ".join(numbers[0][1:-1].split()) + "]", text)
        with write_whole(path, force) as scratch:
            scratch.write_text(text + "\n", encoding="utf-8")


def read_signature(source: PathLike | Signature) -> Signature:
    """A signature that `fit` wrote, or one written by hand."""
    if isinstance(source, Signature):
        return source
    data = read_file(Path(source), 1 << 27)
    try:
        document = msgspec.json.decode(to_text(data))
    except (msgspec.DecodeError, InputError, RecursionError) as error:
        raise InputError(f"{source} is not a signature, or is cut short: {error}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f'{source} is not a signature: it lacks "format": "{FORMAT}"')
    if (version := document.get("format_version")) not in range(1, FORMAT_VERSION + 1):
        newer = isinstance(version, int) and version > FORMAT_VERSION
        cause = f"is in signature format {version}, newer than this msengine reads; upgrade it"
        raise InputError(f"{source} {cause if newer else f'needs a format_version of {FORMAT_VERSION}'}")
    try:
        msgspec.convert(document, _Record)
        signature = msgspec.convert(_from_windows(document) if "spectra" in document else document, Signature)
        if unknown := set(signature.assays) - set(signature.features):
            raise InputError(f"assays names {listing(sorted(unknown))}, which is no term's feature")
        return signature
    except (msgspec.ValidationError, InputError) as error:
        raise InputError(f"{source}: {str(error).replace('$.', '')}") from None


class _Record(msgspec.Struct):
    """`training` is free in form, but for the entries that scoring and validation compute with."""

    class Training(msgspec.Struct):
        class Outcome(msgspec.Struct):
            column: str = ""
            event: str = ""
            time: str | None = None
            horizon: float | None = None

        samples: Annotated[int, Meta(gt=0, lt=2**40)] = 1
        patients: Annotated[int, Meta(gt=0, lt=2**40)] = 1
        outcome: Outcome = msgspec.field(default_factory=Outcome)

    training: Training = msgspec.field(default_factory=Training)


class _Published(msgspec.Struct):
    class Window(msgspec.Struct):
        mz_low: Positive
        mz_high: Positive

    spectra: dict[str, Any]
    terms: list[Window]


def _from_windows(document: dict[str, Any]) -> dict[str, Any]:
    """Build the Recipe of a hand-written signature, whose terms are m/z windows. Nothing is learned."""
    from .spectra.learn_reference import calibrants_needed

    published = msgspec.convert(document, _Published)
    windows = [(term.mz_low, term.mz_high) for term in published.terms]
    given = {"normalisation": "tic", "measure": "height"} | published.spectra
    settings = replace(settings_from(given | {"windows": windows}), align=False)
    if settings.range is None or settings.resolution is None:
        raise InputError('"spectra" needs a range and a resolution, since there is no cohort to measure them on')
    if settings.normalisation not in ("tic", "none") or settings.transform == "log2":
        raise InputError("PQN, median normalisation and log2 are learned from a cohort; refit these windows instead")
    (low, high), bins = settings.range, window_bins(windows)
    calibrants = sum(low < mz < high for mz in settings.calibrants)
    limits = Limits(min_matched=calibrants_needed(calibrants) if settings.calibrants else 0)
    recipe = Recipe(settings, settings.range, ((low, low / settings.resolution),), bins=bins, limits=limits)
    terms = [
        {key: value for key, value in term.items() if key not in ("mz_low", "mz_high")}
        | {"feature": next(b.name for b in bins if (b.mz_low, b.mz_high) == (round(w[0], 4), round(w[1], 4)))}
        for term, w in zip(document["terms"], windows, strict=True)
    ]
    rest = {key: value for key, value in document.items() if key != "spectra"}
    return rest | {"terms": terms, "recipe": msgspec.to_builtins(recipe), "scale_id": recipe.id}
