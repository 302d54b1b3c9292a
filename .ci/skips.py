"""skips.py ALLOWED REPORT...: fails if CTest's JUnit reports show a skip that ALLOWED does not list."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

GOOGLETEST = re.compile(r": Skipped\n(.*)")
WHOLE = re.compile(r"^Skipped: (.*)", re.MULTILINE)
PYTEST = re.compile(r"^SKIPPED \[\d+\] \S+ (.*)", re.MULTILINE)


def skips_in(report: Path) -> Iterator[str]:
    """Yields "report/test: reason" for each test that was skipped, in whole or in part."""
    for test in ElementTree.parse(report).iter("testcase"):
        output = test.findtext("system-out", "").strip()
        reasons = GOOGLETEST.findall(output) + PYTEST.findall(output)
        if "[This part of the test output was removed" in output:
            reasons.append("its output was cut, which can hide a skip")
        if not reasons and test.get("status") not in ("run", "fail"):
            reasons += WHOLE.findall(output) or ["no reason is given"]
        for reason in reasons:
            yield f"{report.stem}/{test.get('name')}: {reason}"


def main(allowed: str, *reports: str) -> None:
    patterns = [line for line in Path(allowed).read_text().splitlines() if line and not line.startswith("#")]
    skips = {skip for report in reports for skip in skips_in(Path(report))}
    unlisted = sorted(skip for skip in skips if not any(re.fullmatch(pattern, skip) for pattern in patterns))
    if unlisted:
        sys.exit("\n".join([f"These skips are not listed in {allowed}:", *unlisted]))


if __name__ == "__main__":
    main(*sys.argv[1:])
