"""A run folder as one self-contained HTML page."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from wsne_dgl import __version__
from wsne_dgl.io.notes import describe_notes
from wsne_dgl.report.clusters import colour, describe_clusters, largest_first
from wsne_dgl.report.curves import draw_curves
from wsne_dgl.report.doubts import broken_constraints, least_certain_nodes, suspicious_constraints
from wsne_dgl.report.members import list_members
from wsne_dgl.report.node_map import draw_map
from wsne_dgl.report.nodes import captions
from wsne_dgl.report.verdict import SCORE_NAMES, counted, describe_refit, verdict
from wsne_dgl.runs.folder import REPORT, read_run
from wsne_dgl.runs.names import read_names, with_names
from wsne_dgl.runs.run import Run
from wsne_dgl.utils.atomic import atomic_file

TEMPLATES = Environment(
    loader=PackageLoader("wsne_dgl", "report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {
    "grouped": "{:,}".format,
    "fixed": lambda number, places=2: f"{number:.{places}f}",
    "counted": counted,
    "colour": colour,
}
TEMPLATES.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
# Nobody reads more cards than this. The list of members reaches every cluster.
LISTED_CLUSTERS = 100
# Where there are more, sizes are counted in these bands.
SIZE_BANDS = (1, 2, 3, 6, 11, 101, 1001)


def write_report(folder: Path) -> Path:
    """Write the folder's report.html, with any names given since the run was saved, and return its path."""
    run = with_names(read_run(folder), read_names(folder))
    page = render(run, title=folder.resolve().name)
    with atomic_file(folder / REPORT) as temporary:
        temporary.write_text(page, encoding="utf-8")
    return folder / REPORT


def render(run: Run, title: str) -> str:
    """The same run always gives the same page, whose size is bounded whatever the numbers of nodes and clusters."""
    numbers = largest_first(run.labels)
    clusters = describe_clusters(run, numbers[:LISTED_CLUSTERS])
    return TEMPLATES.get_template("page.html").render(
        title=title,
        version=__version__,
        summary=run.summary,
        verdict=verdict(run),
        refit=describe_refit(run.summary),
        score_names=SCORE_NAMES,
        clusters=clusters,
        size_bands=_size_bands(run.labels) if len(numbers) > len(clusters) else {},
        patches=draw_map(run, clusters),
        members=list_members(run),
        names=run.names_by_number,
        ids=run.ids,
        caption=lambda node: captions(run, np.array([node]))[0],
        broken=broken_constraints(run),
        suspicious=suspicious_constraints(run),
        uncertain=least_certain_nodes(run),
        charts=draw_curves(run.curves),
        notes=describe_notes(run.summary["input"]),
    )


def _size_bands(labels: np.ndarray) -> dict[str, int]:
    """How many clusters there are of each size that occurs, such as {"of 3 to 5": 120}."""
    sizes = np.bincount(labels)
    bands = {}
    for low, beyond in pairwise([*SIZE_BANDS, len(labels) + 1]):
        inside = sizes[(sizes >= low) & (sizes < beyond)]
        if len(inside):
            largest = counted(int(inside.max()), "node")
            bands[f"of {largest}" if inside.min() == inside.max() else f"of {inside.min():,} to {largest}"] = len(
                inside
            )
    return bands
