"""Reads a chart's SVG as a person would, by the ticks of its axes, and its CSV."""

import csv
import io
import math
import re
from xml.etree import ElementTree

FACTORS = {"k": 1e3, "M": 1e6, "G": 1e9, " B": 1, " KiB": 2**10, " MiB": 2**20, " GiB": 2**30}
BASELINE = 0.35 * 13  # of a label, below its tick


def read_csv(text):
    def value(field):
        try:
            return float(field)
        except ValueError:
            return field or None

    rows = csv.DictReader(io.StringIO(text, newline=""))
    return [{column: value(field) for column, field in row.items()} for row in rows]


class Axis:
    def __init__(self, labels, coordinate, shift=0):
        self.ticks = {}
        for label in labels:
            number, unit = re.fullmatch(r"([-+.\de]+)(.*)", label.text).groups()
            self.ticks[float(number) * FACTORS.get(unit, 1)] = float(label.get(coordinate)) - shift

    def place(self, value, scale):
        ticks = [(scale(tick), at) for tick, at in self.ticks.items() if tick or scale is float]
        (low, start), (high, end) = ticks[0], ticks[-1]
        return start + (end - start) * (scale(value) - low) / (high - low)

    @property
    def is_log(self):
        return any(abs(self.place(tick, float) - at) > 0.5 for tick, at in self.ticks.items())

    def __call__(self, value):
        if value in self.ticks:
            return self.ticks[value]
        return self.place(value, math.log if self.is_log else float)


class Chart:
    def __init__(self, directory, name):
        self.svg = ElementTree.parse(directory / f"{name}.svg").getroot()
        self.rows = read_csv((directory / f"{name}.csv").read_bytes().decode())
        self.x = Axis(self.find("x-ticks")[0], "x")
        self.y = Axis([text for group in self.find("y-ticks") for text in group], "y", BASELINE)
        self.legend = [self.words(key) for key in self.find("key")]

    def find(self, kind, within=None):
        return (self.svg if within is None else within).findall(f".//*[@class='{kind}']")

    @staticmethod
    def words(element):
        return " ".join(text.text or "" for text in element.findall(".//{*}text"))

    def text(self, kind):
        return " ".join(map(self.words, self.find(kind)))

    def paths(self, kind, series):
        """The numbers of each such path of a series."""
        paths = self.find(kind, self.find("series")[series])
        return [list(map(float, re.findall(r"-?\d*\.?\d+", path.get("d")))) for path in paths]

    def markers(self, series):
        """Their x and y in one flat list, for pytest.approx()."""
        return [number for path in self.paths("marker", series) for number in path[:2]]

    def places(self, points):
        return [number for x, y in points for number in (self.x(x), self.y(y))]
