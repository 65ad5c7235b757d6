"""Set and mark exams as a teacher does, with `qpsvm exam` and `qpsvm mark`."""

import csv
import json
import tempfile
from pathlib import Path


def toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml_value(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


def toml_text(settings):
    return "\n".join(f"{key} = {toml_value(value)}" for key, value in settings.items())


class Teacher:
    """Each command gets a new folder within `scratch`. `folder` is that of the latest exam."""

    def __init__(self, cli, scratch):
        self.cli = cli
        self.scratch = scratch
        self.folder = None

    def run_exam(self, settings, students):
        self.folder = Path(tempfile.mkdtemp(dir=self.scratch))
        toml = self.folder / "exam.toml"
        toml.write_text(toml_text(settings))
        roster = self.folder / "roster.csv"
        roster.write_text("\n".join(["student", *students]))
        return self.cli("exam", toml, "--students", roster, "--out", self.folder)

    def deal(self, settings, students):
        """Return the variants, as exam.json has them."""
        ran = self.run_exam(settings, students)
        assert ran.status == 0, ran.err
        return json.loads((self.folder / "exam.json").read_bytes())["variants"]

    def mark(self, settings, scripts):
        """Return each script's points by ask."""
        return [result["points"] for result in self.results(settings, scripts)]

    def results(self, settings, scripts):
        """Return each script's record in marks.json. A script is a variant and its cells by ask."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        variants = []
        with (folder / "typed.csv").open("w", encoding="utf-8", newline="") as file:
            table = csv.DictWriter(file, ["student", *settings["asks"]])
            table.writeheader()
            for number, (variant, cells) in enumerate(scripts):
                student = f"s{number}"
                variants.append(variant | {"student": student, "file": student})
                table.writerow({"student": student, **cells})
        record = {"format": "qpsvm exam", "version": 1, "settings": settings, "variants": variants}
        (folder / "exam.json").write_text(json.dumps(record))

        ran = self.cli("mark", folder, folder / "typed.csv", "--out", folder)
        assert ran.status == 0, ran.err
        results = json.loads((folder / "marks.json").read_bytes())["results"]
        by_student = {result["student"]: result for result in results}
        return [by_student[variant["student"]] for variant in variants]
