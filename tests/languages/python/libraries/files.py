"""Assets and data files, at the top level and in a system."""

import os
import tomllib
from pathlib import Path

from checking import check, expect

from tickwright import assets

HERE = Path(__file__).parent
PRICES = tomllib.loads((HERE / "prices.toml").read_text())
LOOT = Path("assets/loot.txt").read_text().split()
READS = [assets.read("loot.txt", 1, 4), assets.read("none.txt"), assets.size("maps/../loot.txt")]
LEFT_OPEN = open("assets/loot.txt")  # noqa: SIM115


@check
def top_level_reads_files() -> None:
    expect(PRICES, {"gold": 1})
    expect(LOOT, ["sword", "shield"])
    expect(READS, [b"word", None, None])
    expect(assets.read("loot.txt", 1, 4), b"word")


@check
def system_reads_assets() -> None:
    import csv

    with open("assets/maps/cave.csv", newline="") as cave:
        expect([row["hp"] for row in csv.DictReader(cave)], ["3", "40"])
    expect(sorted(os.listdir("assets")), ["loot.txt", "maps"])


@check
def system_sees_no_other_file() -> None:
    assert not (HERE / "prices.toml").exists()
    assert LEFT_OPEN.closed


@check
def system_prints() -> None:
    print("printed in a system")
