import numpy as np

from socrec_spark.reports.tables import Heading, Noted, ReportTable


def test_numbers_are_formatted_and_aligned_and_the_best_is_starred():
    table = ReportTable(
        ["model", Heading("rmse", best="low"), Heading("hits", "high", ".0%"), "users"],
        [
            ["eisr", Noted(0.79661, "± 0.01"), 0.251, np.int64(12345)],
            ["模型", 0.8119, 0.249, 7],
            ["007", float("nan"), 0.1, None],
        ],
        "Errors",
    )
    assert table.to_text().splitlines() == [
        "Errors",
        "model            rmse  hits   users",
        "-----  --------------  ----  ------",
        "eisr   *0.7966 ± 0.01  *25%  12,345",
        "模型           0.8119  *25%       7",
        "007                 -   10%       -",
    ]


def test_control_characters_are_spelled_out():
    odd = "a\x1b[2J\n\u202e\x9b"
    text = ReportTable([odd, "n"], [[odd, Noted(1, odd)]], odd).to_text()
    assert text.count(r"a\x1b[2J\n\u202e\x9b") == 4
    assert text.replace("\n", "").isprintable()


def test_a_table_without_rows_keeps_its_headings():
    assert ReportTable(["user", "item"], []).to_text() == "user  item\n----  ----"
