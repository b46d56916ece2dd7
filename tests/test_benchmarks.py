"""`python -m benchmarks` covers what ships. Nothing is timed here."""

from benchmarks.suite import catalogue, rows


def test_every_shipped_part_has_a_case():
    parts = catalogue.shipped_parts()
    assert {("readers", "manifest"), ("models", "mlp"), ("commands", "train")} <= set(parts)
    assert [part for part in parts if catalogue.case_of(*part) is None] == []


def test_rows_are_listed_worst_first():
    figures = [{"ratio": 3}, {"ratio": 0.5}, {"ratio": 50, "fault": "DISAGREES"}]
    table = rows.table_of([rows.Row("models", "mlp", **own) for own in figures])
    assert list(table["ratio"]) == [50, 0.5, 3]
    assert rows.as_markdown(table).splitlines()[2] == "| `mlp` | 0.5–50× |"
