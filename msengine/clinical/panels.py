"""The papers' m/z features and proteins. They print no weights, so a user refits them."""

from dataclasses import dataclass

# Name: (m/z, low, high) of each feature.
PANELS: dict[str, tuple[tuple[float, float, float], ...]] = {
    "erlotinib": (
        (4121, 4112, 4128),
        (4596, 4581, 4605),
        (4720, 4717, 4724),
        (4821, 4804, 4833),
        (5720, 5714, 5726),
        (5841, 5832, 5848),
        (11441, 11423, 11455),
        (11528, 11515, 11539),
        (11684, 11673, 11697),
        (11731, 11717, 11742),
        (11902, 11890, 11933),
    ),
    # The nodule paper prints no bounds; these lie 0.15% to either side.
    "nodule": tuple(
        (mz, round(0.9985 * mz), round(1.0015 * mz)) for mz in (4155, 7616, 8765, 11440, 11526, 11683, 13762)
    ),
}


@dataclass(frozen=True)
class Protein:
    symbol: str  # as the paper has it
    uniprot: str
    other_symbols: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return self.symbol, self.uniprot, *self.other_symbols


_CEACAM5 = Protein("CEACAM5", "P06731", ("CEA", "CD66e"))
_PLOD1 = Protein("PLOD1", "Q02809", ("PLOD", "LLH", "LH1"))
_P4HA1 = Protein("P4HA1", "P13674", ("P4HA",))
_TRIM28 = Protein("TRIM28", "Q13263", ("KAP1", "TIF1B"))

PROTEIN_PANELS: dict[str, tuple[Protein, ...]] = {
    "lung-risk": (
        _CEACAM5,
        Protein("CXCL17", "Q6UXB2", ("VCC1",)),
        Protein("MMP12", "P39900", ("MMP-12",)),
        Protein("WFDC2", "Q14508", ("HE4",)),
    ),
    "colorectal-9": (
        _PLOD1,
        _P4HA1,
        Protein("LCN2", "P80188", ("NGAL",)),
        Protein("GNS", "P15586"),
        Protein("C12orf10", "Q9HB07", ("MYG1",)),
        Protein("P3H1", "Q32P28", ("LEPRE1",)),
        _TRIM28,
        _CEACAM5,
        Protein("MAD1L1", "Q9Y6D9", ("MAD1",)),
    ),
    "colorectal-4": (_TRIM28, _PLOD1, _CEACAM5, _P4HA1),
}
