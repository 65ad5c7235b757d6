"""An audit as JUnit's XML, which continuous integration shows as test results."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree import ElementTree

from qpsvm.checking.audit.report import Audit
from qpsvm.rendering.text import escaped


def junit_xml(report: Audit, title: str, descriptions: Sequence[str], seconds: float) -> str:
    """Return a case for each kind of failure, and one for whether every problem was judged.

    `descriptions` holds the whole text of each failure.
    """
    is_complete = 0 < report.judged == report.problems - report.skipped
    counts = {
        "tests": str(len(report.failures) + 1),
        "failures": str(len(report.failures)),
        "errors": "0" if is_complete else "1",
        "time": f"{seconds:.3f}",
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name=escaped(title))

    def case(name: str) -> ElementTree.Element:
        return ElementTree.SubElement(suite, "testcase", classname="qpsvm.audit", name=name)

    coverage = case("every problem is judged")
    if not is_complete:
        ElementTree.SubElement(coverage, "error", message="The audit is incomplete.")
    ElementTree.SubElement(coverage, "system-out").text = escaped(report.summary())
    for place, (failure, text) in enumerate(zip(report.failures, descriptions, strict=True), 1):
        verdict = failure.verdict
        kind = ", ".join(verdict.diagnosis) or "not optimal"
        messages = [finding.message for finding in verdict.findings] or [verdict.summary]
        element = ElementTree.SubElement(
            case(f"failure {place}: {kind}, on {failure.found_on[0]}"),
            "failure",
            type=kind,
            message=escaped(messages[0].splitlines()[0]),
        )
        element.text = escaped(text)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, "unicode")
