"""hwtally.load()."""

import errno

from pytest import approx


def test_saved_results_become_rows_with_their_texts_and_gaps(served, answer, scratch):
    steps = ["start==1+1", "touch=1000", "stop==1+1", "start=007", "stop=007", "start=<b>", "stop=<b>"]
    served.run(
        "stat", "-m", "-g", "page-faults,cycles", "-o", scratch / "run.json", served.program("work"), *steps
    )
    rows, page, missing = answer(
        served,
        f"""
        rows = hwtally.load(["{scratch}/run.json"])
        answer(rows, rows._repr_html_(), failure(hwtally.load, "absent.json"))
        """,
    )
    found = {row["region"]: row for row in rows if (row["scope"], row["name"]) == ("region", "page-faults")}
    assert list(found) == ["=1+1", "007", "<b>"]
    assert (found["=1+1"]["value"], found["=1+1"]["coverage"]) == (approx(1000, abs=10), 1)
    assert found["007"]["file"] == f"{scratch}/run.json" and found["007"]["cpu"] is None
    assert all(row["reason"] for row in rows if row["value"] is None)
    assert "<td>&lt;b&gt;</td>" in page and "<th>cpu</th>" not in page
    assert missing[0] == errno.ENOENT and "absent.json" in missing[1]
