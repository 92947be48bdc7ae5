"""Usage: check.py FOLDER. Reads the sample exports with readers that are not ours."""

import csv
import json
import subprocess
import sys
import unittest
from html.parser import HTMLParser
from pathlib import Path

import junitparser

SAMPLES = Path(sys.argv.pop(1))
OUR_TAGS = set("a h2 h3 p ol ul li blockquote pre code strong table thead tbody tr th td".split())


class Rendered(HTMLParser):
    """What GitHub's own Markdown parser makes of a file."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.tags: list[str] = []
        self.links: list[str] = []
        self.text = ""
        command = ["cmark-gfm", "--unsafe", "-e", "table", "-e", "strikethrough", path]
        self.feed(subprocess.run(command, check=True, capture_output=True, text=True).stdout)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.append(tag)
        self.links += [value or "" for name, value in attrs if name == "href"]

    def handle_data(self, data: str) -> None:
        self.text += data


def shown(text: str) -> str:
    """Control characters are spelled out."""
    spelled = {ord(letter): f"\\u{{{ord(letter):x}}}" for letter in "\x1b\x9b\u202e"}
    return text.translate({**spelled, ord("\r"): "\\r", ord("\n"): " "})


def cells(name):
    return json.loads((SAMPLES / f"{name}.json").read_text())["cells"]


class Exports(unittest.TestCase):
    def test_markdown_holds_only_our_markup(self):
        for path in SAMPLES.glob("*.markdown"):
            page = Rendered(path)
            self.assertLessEqual(set(page.tags), OUR_TAGS, path)
            self.assertEqual([link for link in page.links if not link.startswith("#")], [], path)

    def test_markdown_tables_keep_their_shape_and_text(self):
        page = Rendered(SAMPLES / "awkward.markdown")
        self.assertEqual((page.tags.count("table"), page.tags.count("td")), (3 * 2 + 1, 3 * 3 * 10 + 2 * 3))
        subject = shown(cells("awkward")[-1]["subject"])
        self.assertIn(f"\n{subject}\n", page.text)

    def test_csv_agrees_with_json(self):
        for name in ("run", "awkward"):
            with open(SAMPLES / f"{name}.csv", newline="") as file:
                rows = [(row["subject"], float(row["value"]), row["verdict"]) for row in csv.DictReader(file)]
            self.assertEqual(rows, [(shown(cell["subject"]), cell["value"], cell["verdict"]) for cell in cells(name)])

    def test_junit_totals_are_right_and_names_distinct(self):
        for path in SAMPLES.glob("*.junit"):
            report = junitparser.JUnitXml.fromfile(str(path))
            stated = (report.tests, report.failures, report.errors)
            report.update_statistics()
            self.assertEqual(stated, (report.tests, report.failures, report.errors), path)
            self.assertEqual(len({case.name for suite in report for case in suite}), report.tests, path)
        self.assertEqual(junitparser.JUnitXml.fromfile(str(SAMPLES / "gate.junit")).failures, 1)

    def test_go_parses_every_round(self):
        for name, series in (("run", 18), ("awkward", 6)):
            path = SAMPLES / f"{name}.benchfmt"
            table = subprocess.run(["benchcmp", "-best", path, path], check=True, capture_output=True, text=True)
            self.assertEqual(table.stdout.count("+0.00%"), series)


unittest.main()
