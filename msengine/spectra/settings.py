"""What a user may choose about processing. Every default suits any instrument."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from ..clinical.panels import PANELS
from ..errors import InputError
from ..output import PathLike
from ..readers.content import read_file, to_text

Mz = Annotated[float, Meta(gt=0, lt=1e7)]
Window = tuple[Mz, Mz]

# Average [M+H]+ from sequence: Apo-C1', Apo-C1, Apo-CIII, sialylated Apo-CIII, transthyretin, and
# haemoglobin alpha and beta, which clean serum lacks.
SERUM_CALIBRANTS = (6433.3, 6631.5, 8765.6, 9422.2, 13762.2, 15127.2, 15868.0)
# Alpha and beta, at charges 1 to 3.
HAEMOGLOBIN = ((15127.2, 15868.0), (7564.1, 7934.5), (5043.1, 5290.0))

PRESETS: dict[str, dict[str, Any]] = {
    "serum": {
        "range": (3000, 20000),
        "calibrants": "serum",
        "smoothing": "wavelet",
        "normalisation": "tic",
        "snr": 3,
        "exclude": "haemoglobin",
    }
}
_NAMED_VALUES = {
    **{("windows", name): [window[1:] for window in panel] for name, panel in PANELS.items()},
    ("calibrants", "serum"): SERUM_CALIBRANTS,
    ("exclude", "haemoglobin"): [(round(0.997 * mz), round(1.003 * mz)) for ions in HAEMOGLOBIN for mz in ions],
}


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Windows are measured in peak widths. docs/spectra.md says how to choose each setting."""

    range: Window | None = None
    resolution: Annotated[float, Meta(ge=10, le=200_000)] | None = None
    calibrants: tuple[Mz, ...] = ()
    align: bool = True
    max_shift_ppm: Annotated[float, Meta(gt=0, le=50_000)] = 10_000.0
    smoothing: Literal["gaussian", "savitzky-golay", "wavelet", "none"] = "gaussian"
    smoothing_widths: Annotated[float, Meta(ge=0.1, le=4)] = 0.5
    baseline: Literal["smooth", "snip", "tophat", "none"] = "smooth"
    baseline_widths: Annotated[float, Meta(ge=1, le=200)] = 14.0
    normalisation: Literal["pqn", "tic", "median", "none"] = "pqn"
    snr: Annotated[float, Meta(gt=0, le=1000)] = 3.0
    measure: Literal["area", "height"] = "area"
    transform: Literal["none", "sqrt", "log2"] = "none"
    bin_width_da: Annotated[float, Meta(gt=0)] | None = None
    windows: tuple[Window, ...] = ()
    exclude: tuple[Window, ...] = ()
    haemolysis: Literal["reject", "flag"] = "reject"

    def __post_init__(self) -> None:
        for low, high in (*self.windows, *self.exclude, *filter(None, [self.range])):
            if not low < high:
                raise InputError(f"the m/z interval from {low:g} to {high:g} must rise")
        if self.windows and self.bin_width_da:
            raise InputError("give windows or bin_width_da, not both")


def make_settings(source: PathLike | Settings | None = None, **changes: Any) -> Settings:
    """Checked settings from a preset's name or a TOML file, with `changes` on top."""
    if isinstance(source, Settings):
        given = msgspec.structs.asdict(source)
    elif source is None or str(source).lower() in PRESETS:
        given = {"preset": source} if source else {}
    else:
        try:
            given = msgspec.toml.decode(to_text(read_file(Path(source), 1 << 24)))
        except msgspec.DecodeError as error:
            raise InputError(f"{source} is not valid TOML: {error}") from None
    return settings_from(given | {name: value for name, value in changes.items() if value is not None})


def settings_from(given: dict[str, Any]) -> Settings:
    values = {name.lower().replace("-", "_"): v.lower() if isinstance(v, str) else v for name, v in given.items()}
    if preset := values.pop("preset", None):
        if str(preset) not in PRESETS:
            raise InputError(f"there is no preset {preset!r}; the presets are {', '.join(PRESETS)}")
        values = PRESETS[preset] | values
    values = {name: _NAMED_VALUES.get((name, str(value)), value) for name, value in values.items()}
    try:
        return msgspec.convert(
            msgspec.to_builtins(values, enc_hook=lambda array: array.tolist()), Settings, strict=False
        )
    except msgspec.ValidationError as error:
        raise InputError(f"recipe settings: {str(error).replace('$.', '')}") from None
