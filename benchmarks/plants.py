"""The cases of the soft sensor's benchmark, and those among them that are put aside.

No design was tried on a target that is put aside.
"""

from pathlib import Path
from typing import NamedTuple

import pandas as pd
from public import greykite_table, r_table

import ssa_lib as ssa

TEST_SHARE = 0.3


class Plant(NamedTuple):
    name: str
    table: pd.DataFrame  # the inputs, the target and any batch
    target: str
    group: str | None = None

    @property
    def inputs(self):
        return [name for name in self.table if name not in (self.target, self.group)]

    def split(self):
        """The earlier rows or batches, and the last 30%."""
        table = self.table.reset_index(drop=True)
        units = table.index
        if self.group:
            units, _ = pd.factorize(table[self.group])
        late = units >= round((units.max() + 1) * (1 - TEST_SHARE))
        return table[~late], table[late]


def _tennessee(folder, target):
    table = pd.read_csv(Path(folder, "plants/tep.csv"))
    analysers = [f"xmeas{number}" for number in range(23, 42)]
    online = table.drop(columns=[name for name in analysers if name != target])
    return Plant("Tennessee Eastman (simulated)", online, target)


def _turbine(folder, target, other):
    table = pd.read_csv(Path(folder, "gas_turbine_emissions.csv"))
    return Plant("gas turbine", table.drop(columns=["year", other]), target)


def _indpensim(folder):
    table = pd.read_csv(Path(folder, "indpensim_batches_1_10.csv"))
    table = table.rename(columns={"Penicillin concentration(P:g/L)": "penicillin"})
    online = table.drop(columns=list(table.filter(regex="ffline|^Substrate")))
    varying = online.loc[:, online.nunique() > 1]
    return Plant("IndPenSim (simulated)", varying, "penicillin", "batch_id")


def design(folder):
    def read(name, **options):
        return pd.read_csv(Path(folder, f"{name}.csv"), **options)

    home = greykite_table("minute/minute_energy_appliance.csv.xz")
    home = home.drop(columns=["date", "rv1", "rv2"])
    air = greykite_table("hourly/hourly_beijing_pm.csv").tail(15_000)
    air = air.drop(columns=["No", "year", "day", "cbwd"])
    meats = ssa.load_dataset("meats").drop(columns=["water", "protein"])
    penicillin = ssa.load_dataset("penicillin")
    return [
        Plant("debutanizer", read("plants/debutanizer"), "y"),
        Plant("power plant", read("plants/ccpp"), "EP"),
        _turbine(folder, "NOX", other="CO"),
        _tennessee(folder, "xmeas23"),
        _tennessee(folder, "xmeas38"),
        _indpensim(folder),
        Plant("penicillin (simulated)", penicillin, "penicillin", "batch"),
        Plant("transformer", read("series/transformer_hourly", index_col=0), "OT"),
        Plant("meats", meats, "fat"),
        Plant("chemical process", r_table("modeldata/chem_proc_yield"), "yield"),
        Plant("house", home, "T9"),
        Plant("Beijing air", air, "pm2.5"),
    ]


def aside(folder):
    def read(name, **options):
        return pd.read_csv(Path(folder, f"{name}.csv"), **options)

    sunshine = read("series/sunshine_15min", index_col=0)
    return [
        Plant("boiler", read("plants/steam"), "target"),
        Plant("pulp digester", read("plants/kamyr", index_col=0), "Y-Kappa"),
        Plant("dryer", read("plants/dryer"), "CollectorTankLevel", "batch_id"),
        _tennessee(folder, "xmeas31"),
        _turbine(folder, "CO", other="NOX"),
        Plant("solar plant", sunshine, "module_temperature"),
    ]
