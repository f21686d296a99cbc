"""The audit as one page. Positions in its charts are percentages, from the top left."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tokenmax.audit.findings import Findings
from tokenmax.audit.report import AuditReport
from tokenmax.audit.show import decisions, wording
from tokenmax.audit.spending import BAND, LONG_CONTEXT, SessionCost
from tokenmax.report.axis import Axis
from tokenmax.report.formats import compact, write_html

CONVERSATIONS = 4
MOST_POINTS = 600


class Trace(NamedTuple):
    """A conversation's context, request by request."""

    session: SessionCost
    points: str
    misses: list[tuple[float, float]]


def write(path: Path, report: AuditReport, next_command: str | None, lead: Iterable[str]) -> None:
    sections = [
        {
            "audit": audit,
            "choices": wording.choices([audit]),
            "tables": wording.tables(audit, report.window),
            "conversations": wording.conversations(report, audit),
            "bands": _bands(audit),
            **_traces(audit),
        }
        for audit in report.active
    ]
    context = {
        "report": report,
        "lead": [text.replace("`", "") for text in lead],
        "absences": [] if report.active else wording.absences(report),
        "sections": sections,
        "next_command": next_command,
        "wording": wording,
        "decisions": decisions,
        "Axis": Axis,
        "LONG_CONTEXT": LONG_CONTEXT,
    }
    write_html(path, "audit.html", context)


def _bands(audit: Findings) -> list[dict[str, object]]:
    bands = audit.spending.bands
    shown = max(LONG_CONTEXT // BAND, *(at for at, band in enumerate(bands) if band.requests)) + 1
    return [
        {"name": compact(band.above) + "+" * (band is bands[-1]), **band._asdict()}
        for band in bands[:shown]
    ]


def _traces(audit: Findings) -> dict[str, object]:
    dearest = audit.spending.dearest[:CONVERSATIONS]
    axis = Axis.over([session.peak for session in dearest])
    traces = []
    for session in dearest:
        if (last := len(session.contexts) - 1) < 1:
            continue
        heights = map(axis.y, session.contexts)
        spots = [(round(100 * at / last, 2), y) for at, y in enumerate(heights)]
        misses = [spots[at] for at in session.misses]
        every = math.ceil(len(spots) / MOST_POINTS)
        points = " ".join(f"{x},{y}" for x, y in [*spots[::every], spots[-1]])
        traces.append(Trace(session, points, misses[:: math.ceil(len(misses) / MOST_POINTS) or 1]))
    return {"traces": traces, "context_axis": axis}
