"""Linux's drivers take the filters and top-down metrics that LIKWID's names lead to."""

import pytest

from guests.x86.reports import stat
from support.counting import total

OFFCORE = "OFFCORE_RESPONSE_{0}_OPTIONS:PMC{0}:MATCH0={1:#x}:MATCH1=0x1"
LEVEL_2 = ["HEAVY_OPS:TMA4", "BR_MISPREDICT:TMA5", "FETCH_LATENCY:TMA6", "MEM_BOUND:TMA7"]
OF_PART = {"skx": [], "spr": [*LEVEL_2, "TOR_INSERTS_IA_SPECITOM:CBOX0C0"], "gnr": LEVEL_2}


@pytest.mark.parts(*OF_PART)
def test_they_are_counted_throughout(node):
    names = [OFFCORE.format(0, 0x1), OFFCORE.format(1, 0x2), *OF_PART[node.part]]
    events = total(stat(node.root, f"-g {','.join(names)} -C 0 spin 20"))["events"]
    assert [name for name in names if events[name]["value"] is None or events[name]["coverage"] < 0.99] == []
