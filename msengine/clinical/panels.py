"""The papers' m/z features. They print no weights, so a user refits them."""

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
