"""Manifests' headers and cells as people write them."""

from datetime import date, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wavcore import WavdexError
from wavcore.search.conditions import matching
from wavcore.sources.listing import list_scenes

MARCH_4 = [
    *(
        "2021-03-04",
        "2021-03-04T10:00:00Z",
        "2021/3/4",
        "20210304",
        "2021.03.04",
        "2021-03-04 23:59:59.9-05:00",
    ),
    *(
        "20210304T101500",
        "20210304101500",
        "4 March 2021",
        "04-Mar-2021",
        "March 4, 2021",
        "2021:03:04 10:15:00",
    ),
]


def scenes(tmp_path, text):
    (tmp_path / "m.csv").write_text(text)
    return list_scenes(tmp_path / "m.csv")


def workbook(tmp_path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "m.xlsx")
    return book


def chosen(cells, wanted):
    return [cell for cell, holds in zip(cells, matching({"a": cells}, f"a={wanted}"), strict=True) if holds]


@pytest.mark.parametrize(
    "header",
    [
        "LeftImage,RightImage,WhiteLevel,pixel size (m),CloudMask",
        "left_path,Right file,white-level,PixelSize_m,mask file",
        "Image (left),IMG_RIGHT,White level (DN),Pixel size [m/px],Right mask",
    ],
)
def test_headers(tmp_path, header):
    (scene,) = scenes(tmp_path, f"{header},Copyright,CloudCover\nl.tif,r.tif,2047,0.5,m.tif,CNES,5%")
    assert (scene.is_pair, scene.white_level, scene.pixel_size, len(scene.files)) == (True, 2047, 0.5, 3)
    assert scene.properties == {"copyright": "CNES", "cloudcover": "5%"}


def test_the_plain_name_wins(tmp_path):
    (scene,) = scenes(tmp_path, "left,right,right image\nl.tif,r.tif,yes")
    assert (scene.paths[0][-5:], scene.properties) == ("r.tif", {"right_image": "yes"})


@pytest.mark.parametrize("column", ["RightEye", "rightcam", "Pixel size (cm)", "pixel_sise", "WhiteLevle"])
def test_a_column_that_may_be_ours_is_refused_by_name(tmp_path, column):
    with pytest.raises(WavdexError) as refusal:
        scenes(tmp_path, f"left,{column}\nl.tif,5")
    assert column in str(refusal.value)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_get_the_remedy(tmp_path, encoding):
    (tmp_path / "m.csv").write_text("left\né.png", encoding)
    with pytest.raises(WavdexError, match="CSV UTF-8"):
        list_scenes(tmp_path / "m.csv")


def test_a_workbook_reads_as_its_csv(tmp_path):
    rows = [
        ["Delivery of March"],
        [],
        [None, "ID", "Left", "Right", "Date", "Cloud", "Pixel size (m)"],
        [None, 17, "l.tif", "r.tif", date(2021, 3, 4), 0.07, 0.3],
        [],
        [None, 7, " s.tif ", None, datetime(2021, 3, 4, 10, 15), 12.0],
    ]
    book = workbook(tmp_path, notes=[["Read me"]], scenes=rows)
    book["scenes"]["F4"].number_format, book["scenes"]["B6"].number_format = "0%", "000"
    book.save(tmp_path / "m.xlsx")
    text = "id,left,right,date,cloud,pixel_size\n17,l.tif,r.tif,2021-03-04,7%,0.3\n"
    text += "007,s.tif,,2021-03-04T10:15:00,12"
    found, expected = list_scenes(tmp_path / "m.xlsx"), scenes(tmp_path, text)
    assert [each.taking(expected[0], "source") for each in found] == expected


@pytest.mark.parametrize(
    ("sheets", "cause"),
    [
        ({"a": [["left"], ["a.tif"]], "b": [["left"], ["b.tif"]]}, "sheets a and b"),
        ({"a": [["left", "right"], ["a.tif", '="b"&".tif"']]}, "B2 has no value"),
        ({"a": [["path"]]}, "no `left` column"),
        (None, "not a whole .xlsx"),
    ],
)
def test_a_bad_workbook_names_its_fault(tmp_path, sheets, cause):
    workbook(tmp_path, **sheets) if sheets else (tmp_path / "m.xlsx").write_text("left\na.tif")
    with pytest.raises(WavdexError, match=cause):
        list_scenes(tmp_path / "m.xlsx")


@pytest.mark.parametrize(
    "wanted",
    ["2021-03-04", "2021/3/4", "20210304", "4 mar 2021", "2021", "2021-03", "2021..2021-03", "..20210304"],
)
def test_a_date_however_it_is_spelled(wanted):
    assert chosen([*MARCH_4, "2022-03-04", "", "unknown"], wanted) == MARCH_4


@given(st.datetimes(datetime(1950, 1, 1), datetime(2050, 1, 1)), st.dates(date(1950, 1, 1), date(2050, 1, 1)))
def test_ranges_of_dates_order_as_dates_do(moment, bound):
    cells = [moment.isoformat(), f"{moment:%Y%m%d}", f"{moment:%d %b %Y}", f"{moment:%Y/%m/%d %H:%M}"]
    assert chosen(cells, f"{bound}..") == cells * (moment.date() >= bound)
    assert chosen(cells, f"..{bound:%Y-%m}") == cells * (f"{moment:%Y%m}" <= f"{bound:%Y%m}")


@pytest.mark.parametrize(
    ("cells", "wanted", "expected"),
    [
        (["20210304", "20220304"], "2021", ["20210304"]),
        (["25/03/2021", "3/25/2021", "03.03.2021"], "2021-03-25", ["25/03/2021", "3/25/2021"]),
        (["2021-03-04T12:00+02:00", "2021-03-04T12:00Z"], "..2021-03-04T11:00", ["2021-03-04T12:00+02:00"]),
        (["5%", "7,5", "12 %", "n/a", "", "-3"], "0..10", ["5%", "7,5"]),
        (["5%", "5.0", "05", "50"], "5", ["5%", "5.0"]),
        (["2021", "20210304", "512"], "2000..3000", ["2021"]),
        (["2021-22", "2022-23"], "2021-22", ["2021-22"]),
        (["unknown", "2021-03-04"], "UNKNOWN", ["unknown"]),
    ],
)
def test_conditions(cells, wanted, expected):
    assert chosen(cells, wanted) == expected


@pytest.mark.parametrize(
    ("cell", "wanted", "named"),
    [
        ("2021-02-30", "2021", "2021-02-30"),
        ("20211345", "2021-03-04", "20211345"),
        ("2021-03-04", "2021-13-01..", "2021-13-01"),
        ("2021-03-04", "2021-02-29", "2021-02-29"),
        ("03/04/2021", "2021-03-04", "03/04/2021"),
        ("2021-03-04", "3/4/2021", "3/4/2021"),
        ("25/3/21", "2021", "25/3/21"),
        ("44259", "2021-03..", "44259"),
        ("1,200", "0..5", "1,200"),
        ("30 cm", "0..1m", "30 cm"),
    ],
)
def test_what_is_impossible_or_ambiguous_is_named(cell, wanted, named):
    with pytest.raises(WavdexError, match=f"'{named}'"):
        chosen([cell], wanted)
