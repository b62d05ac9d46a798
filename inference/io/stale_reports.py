"""Which pages in a folder describe the fit that is being replaced there."""

from __future__ import annotations

import json
from pathlib import Path
from urllib.parse import quote

# Every report has these words, also one from before reports had a stamp.
_IN_EVERY_REPORT = (b"<h2>To repeat this</h2>", b"data checksum (SHA-256)")


def stamp(fingerprint: str, page: Path) -> str:
    """What a report carries: its fit, and its own name, so that a user's copy is told from it."""
    return f"fit {fingerprint} in {quote(page.name, errors='backslashreplace')};"


def stale_reports(folder: Path, replacement: Path) -> list[str]:
    """The reports in `folder` that will mislead once it holds the results in `replacement`."""
    earlier, later = _fingerprint(folder), _fingerprint(replacement)
    if not (folder / "fit.json").is_file() or (later is not None and later == earlier):
        return []
    stale = []
    for page in filter(Path.is_file, folder.glob("*.htm*")):
        text = page.read_bytes()
        is_on_earlier = earlier is not None and stamp(earlier, page).encode() in text
        is_on_later = later is not None and later.encode() in text
        is_the_report = page.name == "report.html" and all(w in text for w in _IN_EVERY_REPORT)
        if is_on_earlier or (is_the_report and not is_on_later):
            stale.append(page.name)
    return stale


def _fingerprint(folder: Path) -> str | None:
    try:
        return str(json.loads((folder / "fit.json").read_bytes())["fingerprint"])
    except (OSError, ValueError, KeyError, TypeError):  # no fit, one of format 1, or a damaged one
        return None
