"""Workbooks and CSV."""

import csv
import re
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, to_excel

from ingestion.parsers.sheets.cell_formats import show
from tests.ingestion.reading import read, texts
from tests.ingestion.writers import open_document, price_list, saved, section, write_csv, write_html, write_xlsx


@pytest.mark.parametrize(
    ("number", "code", "shown"),
    [
        (731, "00000", "00731"),
        (0.25, "0%", "25%"),
        (13.0, "General", "13"),
        (0.1 + 0.2, "", "0.3"),
        (4111111111111111, "0", "4111111111111110"),
        (2.675, "0.00", "2.68"),
        (-1599.9, '"$"#,##0.00', "-$1,599.90"),
        (-5, "#,##0_);[Red](#,##0)", "(5)"),
        (19.9, "#,##0.00\\ [$€-407]", "19.90 €"),
        (0, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$ -"),
        (2500000, '0.0,,"M"', "2.5M"),
        (2025550143, "[<=9999999]###-####;(###) ###-####", "(202) 555-0143"),
        (1002, '"ORD-"0000', "ORD-1002"),
        (30, '0 "days"', "30 days"),
        (2.5, "# ?/?", "2 1/2"),
        (2.5, '# ?/?" in"', "2 1/2 in"),
        (1 / 128, "# ???/???", "1/128"),
        (0.625, "# ?/16", "5/8"),
        (61.25 / 86400, "mm:ss.00", "01:01.25"),
        (45717, "mm/dd/yy", "2025-03-01"),
        (45717.75, "d mmmm yyyy h:mm AM/PM", "1 March 2025 6:00 PM"),
        (1.5, "[h]:mm", "36:00"),
        (1e9, "yyyy-mm-dd", "1000000000"),
    ],
)
def test_a_number_reads_as_its_format_shows_it(number, code, shown):
    assert show(number, code) == shown


@given(
    st.decimals(-(10**9), 10**9, places=4),
    st.sampled_from(["0", "#,##0", "00000", "#0"]),
    st.integers(0, 3),
    st.sampled_from(["{0}", '"$"{0}', "{0}_);[Red]\\-{0}", "[$€-407]\\ {0}", '{0}" kg"', "{0}%", "{0};-{0};0;@"]),
)
def test_a_formatted_number_keeps_its_value(number, whole, places, frame):
    shown = show(float(number), frame.format(f"{whole}.{'0' * places}".rstrip(".")))
    expected = (number * 100 if "%" in frame else number).quantize(Decimal(10) ** -places, ROUND_HALF_UP)
    assert Decimal(re.sub(r"[^\d.-]", "", shown)) == expected


@given(
    st.datetimes(datetime(1904, 1, 2), datetime(9999, 1, 1)),
    st.sampled_from(["d/m/yy", "mm-dd-yyyy", "yy.m.d"]),
    st.booleans(),
)
def test_a_formatted_date_keeps_its_value(moment, code, from_1904):
    moment = moment.replace(microsecond=0)
    stored = to_excel(moment, MAC_EPOCH if from_1904 else WINDOWS_EPOCH)
    assert show(stored, f"{code} hh:mm:ss", from_1904) == moment.isoformat(" ")


@given(st.floats(), st.text('0#?.,%$;"\\[]<=dmyhsE+/ ', max_size=12))
def test_no_format_makes_a_cell_fail(number, code):
    assert isinstance(show(number, code), str)


@given(
    st.lists(
        st.lists(st.text('ab1,;|" é\n', min_size=1, max_size=8).map("x{}x".format), min_size=3, max_size=3),
        min_size=2,
        max_size=6,
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([[], [["Parts, by depot"], []], [["Exported by", "Billing"]]]),
)
@example([["a", "b", "c,d"], ["e", "f", "g,h"]], "|", csv.QUOTE_MINIMAL, [["Parts, by depot"], []])
def test_a_csv_gives_the_same_cells_however_it_is_saved(rows, separator, quoting, above):
    data = write_csv([*above, ["Part", "Name", "Note"], *rows], delimiter=separator, quoting=quoting)
    found = [block.cells for block in read("csv", b"\xef\xbb\xbf" + data).blocks if block.kind == "row"]
    assert found == [["Part", "Name", "Note"], *([" ".join(cell.split()) for cell in row] for row in rows)]


@pytest.mark.parametrize(
    ("content", "last"),
    [
        ("sep=;\nA;B\n1,5;2,5", "A: 1,5 | B: 2,5"),
        ('Zip,Town\n="00731",Ponce', "Zip: 00731 | Town: Ponce"),
        ('Part,Size\n"Pipe,3\nValve,4', "Part: Valve | Size: 4"),
        ("Part,Size\nPipe,3\n\nValve,4,spare", "Part: Valve | Size: 4 | spare"),
        ("Replies\nThank you\nSorry, we are closed", "Sorry, we are closed"),
        ("Plan,Seats\nHome,3\nTeam,15\n\nCountries\nCountry,Rate\nFrance,20%", "Country: France | Rate: 20%"),
        ("Plan,Seats\nHome,3\nTeam,15\n\nBusiness,Unlimited\nTrial,1", "Plan: Trial | Seats: 1"),
        (
            ",Monthly,,Yearly,\nPlan,Price,Seats,Price,Seats\nHome,6,3,,4",
            "Plan: Home | Monthly Price: 6 | Monthly Seats: 3 | Yearly Seats: 4",
        ),
    ],
)
def test_untidy_csv(content, last):
    assert texts("csv", content)[-1] == last


def test_a_workbook_keeps_links_and_merged_cells_and_says_what_it_left_out():
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    for row in [["Plan", "Guide", "Margin"], ["Team", "Setup", 0.4], [None, "Billing", "=1+1"], ["Old", "Gone", 0]]:
        sheet.append(row)
    sheet.merge_cells("A2:A3")
    sheet["B3"].hyperlink = "https://a.example/billing"
    sheet.column_dimensions["C"].hidden = sheet.row_dimensions[4].hidden = True
    workbook.create_sheet("Costs").sheet_state = "hidden"
    workbook["Costs"]["A1"] = "Secret"
    result = read("xlsx", saved(workbook))
    assert [block.text for block in result.blocks[2:]] == [
        "Plan: Team | Guide: Setup",
        "Plan: Team | Guide: Billing (https://a.example/billing)",
    ]
    for notice, part in zip(result.notices, ["no stored result", "Hidden rows or columns", '"Costs"'], strict=True):
        assert part in notice

    sheet.auto_filter.ref = "A1:C4"
    sheet.auto_filter.add_filter_column(0, ["Team"])
    assert "Plan: Old | Guide: Gone" in texts("xlsx", saved(workbook))


def test_a_cell_in_the_far_corner_costs_nothing():
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["XFD1048576"] = "Near", "Far"
    assert texts("xlsx", saved(workbook), "paragraph") == ["Near", "Far"]


def test_ods_repeats_cells_and_skips_hidden_sheets():
    cell = '<table:table-cell table:number-columns-repeated="{}">{}</table:table-cell>'.format
    row = '<table:table-row table:number-rows-repeated="{}">{}</table:table-row>'.format
    rows = row(1, cell(2, "<text:p>7<text:s/>kg</text:p>") + cell(16000, "")) + row(1048000, cell(16000, ""))
    data = open_document(
        f'<table:table table:name="Shown">{rows}</table:table><table:table table:style-name="off">{rows}</table:table>',
        '<style:style style:name="off"><style:table-properties table:display="false"/></style:style>',
    )
    assert texts("ods", data) == ["Shown", "7 kg | 7 kg"]


def test_exports_that_only_claim_to_be_xls_are_read():
    rows = price_list(2)
    assert texts("xls", write_xlsx(rows), "row") == texts("xls", write_csv(rows, delimiter="\t"), "row")
    assert texts("xls", write_html([section(1)]), "row")[1] == "Code: E101 | Meaning: No signal | Retries: 1"
