from datetime import UTC, date, datetime

import pyarrow as pa
import pytest

from surprise_cli.io.cells.times import seconds
from surprise_cli.io.cells.values import BadCell

MIDNIGHT = datetime(2024, 1, 31, tzinfo=UTC).timestamp()
AFTERNOON = datetime(2024, 1, 31, 15, 4, 5, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "text",
    [
        "1706713445",
        "1706713445000",
        "1706713445000000",
        "1.706713445e9",
        "20240131150405",
        "20240131T150405Z",
        "2024-01-31 15:04:05",
        "2024-01-31T15:04:05Z",
        "2024-01-31T15:04:05.000000000Z",
        "2024-01-31 15:04:05 UTC",
        "2024-01-31 15:04:05.000000 UTC",
        "2024-01-31 15:04:05+00",
        "2024-01-31T20:34:05+05:30",
        "2024-01-31 07:04:05 -0800",
        "2024-01-31 16:04:05 +0100 CET",
        "2024-01-31 10:04:05 EST",
        "2024-01-31 16:04:05 Europe/Paris",
        "2024-01-31T16:04:05+01:00[Europe/Paris]",
        "2024-01-31 17:04:05 UTC+2",
        "2024/01/31 15:04:05",
        "1/31/2024 3:04:05 PM",
        "1/31/24, 3:04:05\u202fpm",
        "31.01.2024 15:04:05",
        "31-JAN-24 03:04:05 PM",
        "Jan 31, 2024 7:04:05 AM PST",
        "January 31st, 2024 at 3:04:05 p.m.",
        "Wed, 31 Jan 2024 15:04:05 GMT",
        "Wed Jan 31 07:04:05 -0800 2024",
        "Wed Jan 31 15:04:05 UTC 2024",
        "Wed Jan 31 2024 16:04:05 GMT+0100 (Central European Standard Time)",
    ],
)
def test_spellings_of_one_moment(text):
    assert seconds(pa.array([text, ""])) == pytest.approx([AFTERNOON, float("nan")], abs=1e-4, rel=0, nan_ok=True)
    assert seconds(pa.array([text])) == pytest.approx([AFTERNOON], abs=1e-4, rel=0)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31",
        "20240131",
        20240131,
        "45322",
        "31 Jan 2024",
        "01 31, 2024",
        "1/31/2024 12:00 AM",
        date(2024, 1, 31),
    ],
)
def test_spellings_of_one_day(cell):
    assert seconds(pa.array([cell])).tolist() == [MIDNIGHT]


def test_noon_and_summer_time():
    cells = ["2024-01-31 12:00 PM", "2024-07-01 08:00 America/New_York", "2024-07-01 08:00 EDT"]
    summer = datetime(2024, 7, 1, 12, tzinfo=UTC).timestamp()
    assert seconds(pa.array(cells)).tolist() == [MIDNIGHT + 12 * 3600, summer, summer]


@pytest.mark.parametrize("cells", [["31/01/2024", "01/02/2024"], ["01/31/2024", "02/01/2024"]])
def test_one_date_settles_the_order_for_its_column(cells):
    assert seconds(pa.array(cells)).tolist() == [MIDNIGHT, MIDNIGHT + 86_400]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2024", "03/02/2024"], "day first or month first"),
        (["31/01/2024", "01/31/2024"], "is not a time"),
        (["2024-01-31", "soon"], "is not a time"),
        (["2024-01-31", "15:04:05"], "is not a time"),
        (["2024-01-31", "2024-01-31 25:04"], "is not a time"),
        (["2024-01-31", "2024-01-31 15:04 IST"], "ambiguous zone"),
        (["2024-01-31", "2024-01-31 15:04 Mars/Olympus"], "unknown"),
        (["20240131150405", "20240231150405"], "is not a time"),
        (["1706713445", "#REF!"], "is not a"),
    ],
)
def test_a_bad_time_names_its_row(cells, message):
    with pytest.raises(BadCell, match=message) as refusal:
        seconds(pa.array(cells))
    assert refusal.value.row == 1
