"""A small Olink run with a known truth, in several layouts."""

import numpy as np
import pandas as pd

ASSAYS = 24


def truth(people=60, seed=0):
    """Every other person is a case, with three proteins raised."""
    rng = np.random.default_rng(seed)
    values = rng.normal(np.arange(ASSAYS) / 4, 1, (people, ASSAYS))
    values[::2, :3] += 2
    return pd.DataFrame(values.round(4), [f"{seed}{i:03}" for i in range(people)], [f"A{j}" for j in range(ASSAYS)])


def sheet(values):
    return pd.DataFrame(
        {"sample": values.index, "group": ["case" if int(n) % 2 == 0 else "well" for n in values.index]}
    )


def long(values, first_id=20000):
    table = values.rename_axis(index="SampleID", columns="Assay").stack().rename("NPX").reset_index()
    number = table["Assay"].str[1:].astype(int)
    return table.assign(
        OlinkID="OID" + (first_id + number).astype(str),
        UniProt="P" + (10000 + number).astype(str),
        Panel=np.where(number < ASSAYS // 2, "Inflammation", "Oncology"),
        PlateID=np.where(table["SampleID"].isin(values.index[:30]), "P1", "P2"),
        QC_Warning="PASS",
        LOD=0.5,
    )


def wide(values):
    """The rows of a Target workbook, with an internal control and a control sample."""
    assays = long(values.iloc[:1])
    panels = ["Inflammation", "Oncology"]
    return [
        ["A project"],
        ["NPX data"],
        ["Panel", *assays["Panel"], panels[0], *panels, *panels],
        ["Assay", *assays["Assay"], "Inc Ctrl 1", "Plate ID", "Plate ID", "QC Warning", "QC Warning"],
        ["Uniprot ID", *assays["UniProt"], "-"],
        ["OlinkID", *assays["OlinkID"]],
        [],
        *(
            [f" {name} ", *row, 9, *["P1" if i < 30 else "P2"] * 2, "Pass", "Pass"]
            for i, (name, row) in enumerate(values.iterrows())
        ),
        ["IPC 1", *values.iloc[0] + 1, 9, "P1", "P1", "Pass", "Pass"],
        [],
        ["LOD", *assays["LOD"]],
        ["Missing Data freq.", *["5%"] * len(assays)],
    ]
