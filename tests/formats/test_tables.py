import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from painnet.corpora.channels import named_channels
from painnet.errors import PainnetError
from painnet.formats.channel_kinds import kind_of
from painnet.formats.tables.delimited import MOST_COLUMNS
from painnet.formats.tables.sheet import read_records, read_signal_table

CLEAN = "subject,EDA (µS),power\n001,0.5,1234.5\nZoë,-2.25,\nNA,3e-2,7\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def saved(tmp_path):
    def save(contents, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    return save


FORMS = {
    "clean": CLEAN,
    "semicolons": EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "header case": CLEAN.replace("subject", " SUBJECT ").replace("power", "Power"),
    "spaces": CLEAN.replace(",", " , "),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "empty columns in the header": CLEAN.replace("power", "power,,"),
    "empty columns in the rows": CLEAN.replace("\n", ",\n").replace("power,", "power"),
    "title": "Study 3, wave 2, final, v2\n\n" + EUROPEAN,
    "padded title": "Export,,\n,,\n" + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "quoted decimal commas": CLEAN.replace("0.5", '"0,5"').replace("1234.5", '"1234,5"'),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands points": EUROPEAN.replace("1234,5", "1.234,5"),
    "thousands spaces": EUROPEAN.replace("1234,5", "1\u00a0234,5"),
    "typeset minus": CLEAN.replace("-2.25", "\u22122.25"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_reads_the_same_however_it_was_saved(saved, form):
    sheet = read_records(saved(FORMS[form]), ["subject"])
    assert len(sheet.columns) == 3
    assert sheet.text(sheet.find("subject")) == ["001", "Zoë", "NA"]
    np.testing.assert_array_equal(sheet.numbers("EDA (µS)"), [0.5, -2.25, 0.03])
    np.testing.assert_array_equal(sheet.numbers(sheet.find("power")), [1234.5, np.nan, 7])


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    rows=st.lists(
        st.tuples(
            st.text('aZ09 ,;"\t\néüßµ€_', max_size=8).map(lambda text: f"s{text}".strip()),
            st.floats(allow_nan=False, allow_infinity=False),
        ),
        min_size=1,
        max_size=8,
    ),
    delimiter=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    title=st.sampled_from(["", "Heat study; wave 2, final\n\n"]),
)
def test_what_is_written_is_read_back(
    tmp_path_factory, rows, delimiter, mark, encoding, line_end, title
):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=line_end)
    writer.writerow(["subject", "mean, raw"])
    writer.writerows((name, f"{value:.17e}".replace(".", mark)) for name, value in rows)
    path = tmp_path_factory.getbasetemp() / "round trip.csv"
    path.write_bytes((title + text.getvalue()).encode(encoding))
    sheet = read_records(path, ["subject"])
    assert list(zip(sheet.text("subject"), sheet.numbers("mean, raw"), strict=True)) == rows


def test_many_symbols_do_not_make_utf_8_look_like_a_windows_encoding(saved):
    text = "subject,label,a,b\n" + "".join(
        f"{n},rest,\u22120.3885,1.7417\n" for n in ("Ann", "Bob", "Zoë")
    )
    sheet = read_records(saved(text), ["subject"])
    assert (sheet.text("subject")[-1], sheet.numbers("a")[0]) == ("Zoë", -0.3885)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_down_a_long_file_is_decoded(saved, encoding):
    text = "subject,x\n" + f"{'a' * 100},1\n" * 110_000 + "Zoë,1\n"
    assert read_records(saved(text.encode(encoding)), ["subject"]).text("subject")[-1] == "Zoë"


@pytest.mark.parametrize(
    "text",
    [
        "eda,ecg\n1.5,0\n,\n\n3,0\n",
        'eda\n1.5\n""\n3\n\n',
        "eda\n1,5\nNaN\n3\n",
        "Wristband 7\n\neda\n1.5\ninf\n3\n",
        "# exported\neda\n1.5\nn/a\n3\n",
        "Export, left hand, raw\neda;ecg\n1,5;0,5\n;\n3;0,5\n",
        "eda;ecg (mV, raw)\n1,5;0,5\n;\n3;0,5\n",
        ",eda\n0,1.5\n1,\n2,3\n",
    ],
)
def test_a_missing_moment_keeps_its_place(saved, text):
    np.testing.assert_array_equal(read_signal_table(saved(text)).numbers("eda"), [1.5, np.nan, 3])


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "is empty"),
        ("eda,ecg\n", "no rows"),
        ("1,2\n3,4\n", "no header"),
        ("eda\n1\n\n3\n", "line 3 is blank"),
        ("eda,ecg\n1,2\n3", "line 3 has 1 cells"),
        ("eda,ecg\n1,5,2,5\n", "line 2 has 4 cells"),
        ("eda,EDA \n1,2\n", "columns 1 and 2 are both named"),
        ("eda,\n1,2\n", "column 2 has values but no name"),
        ("Unnamed: 0,eda\n0.5,2\n", "column 1 has values but no name"),
        ("Title\n\neda,ecg\n1,2\n\nloose,2\n", "line 6: 'loose' in column 'eda'"),
        ("eda\nloose\n2\n", "line 2: 'loose'"),
        ("eda,ecg\nuS,mV\n1,2\n", "line 2: 'uS'"),
        ("eda;ecg\n1,234;2\n", "line 2: '1,234'.*thousands"),
        ("eda;ecg\n1.234;2,5\n", "line 2: '1.234'.*thousands"),
        ('eda,note\n1,"open\n2,x\n', "line 2: a quoted cell"),
        (b"PK\x03\x04 sheet", "not a whole workbook"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text table"),
        (b"PAR1 cut short", "not a whole Parquet file"),
        pytest.param("x," * MOST_COLUMNS + "x\n1\n", "the limit is", id="too wide"),
    ],
)
def test_a_faulty_file_is_refused_by_name_and_line(saved, contents, message):
    with pytest.raises(PainnetError, match=rf"table\.csv.*{message}"):
        read_signal_table(saved(contents)).numbers("eda")


def test_other_cells_settle_what_a_comma_means(saved):
    assert read_signal_table(saved("eda;ecg\n1,234;0,5\n")).numbers("eda") == [1.234]


def test_parquet_reads_like_text(tmp_path):
    frame = pd.DataFrame({"Subject": ["001", None, "NA"], "x": [1, np.nan, np.inf]}, [7, 3, 5])
    frame.to_parquet(tmp_path / "table.parquet")
    sheet = read_records(tmp_path / "table.parquet", ["subject"])
    assert sheet.text(sheet.find("subject")) == ["001", "NA"]
    np.testing.assert_array_equal(sheet.numbers("x"), [1, np.nan])
    assert sheet.place(1) == "row 3"


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("eda", ["Eda_E4", "GSR", "scr", "EDA (µS)", "leftEDA"]),
        ("ecg", ["ECG1", "ekg"]),
        ("emg", ["emg_trapezius", "sEMG"]),
        ("rsp", ["Resp", "respiration"]),
        ("bvp", ["Bvp_RB", "PPG"]),
        ("pupil", ["pupil_size", "PupilLeft"]),
        ("other", ["response", "screen", "pedal", "Tmp"]),
    ],
)
def test_a_channels_name_gives_its_kind(kind, names):
    assert {kind_of(name) for name in names} == {kind}


def test_a_setting_overrides_the_kind():
    assert named_channels({"Ch1": 4.0}, {"ch1": "EDA"})[0].kind == "eda"
    for kinds in ({"ch2": "eda"}, {"ch1": "eeg"}):
        with pytest.raises(PainnetError, match=r"data\.kinds"):
            named_channels({"Ch1": 4.0}, kinds)


def test_a_workbook_reads_like_text(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the study"])
    table = book.create_sheet("Samples")
    for row in (["Pilot"], [], [" Subject", "x", "y"], ["001", 1.234, "0,5"], [], [1, 2, "oops"]):
        table.append(row)
    path = tmp_path / "table.xlsx"
    book.save(path)
    sheet = read_records(path, ["subject"])
    assert sheet.text("Subject") == ["001", "1"]
    assert sheet.numbers("x").tolist() == [1.234, 2]
    with pytest.raises(PainnetError, match="line 6: 'oops'"):
        sheet.numbers("y")

    book.copy_worksheet(table)
    book.save(path)
    with pytest.raises(PainnetError, match="several tables"):
        read_records(path, ["subject"])
    table["XFD1000000"] = "stray"
    book.save(path)
    with pytest.raises(PainnetError, match="reaches to cell XFD1000000"):
        read_records(path, ["subject"])
