"""A run folder as one self-contained HTML page."""

from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from wsne_dgl import __version__
from wsne_dgl.io.notes import describe_notes
from wsne_dgl.report.clusters import describe_clusters
from wsne_dgl.report.curves import draw_curves
from wsne_dgl.report.doubts import least_certain_nodes, suspicious_constraints
from wsne_dgl.report.node_map import draw_map
from wsne_dgl.runs.folder import REPORT, read_run
from wsne_dgl.runs.run import Run
from wsne_dgl.utils.atomic import atomic_file

TEMPLATES = Environment(
    loader=PackageLoader("wsne_dgl", "report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {"grouped": "{:,}".format, "fixed": lambda number, places=2: f"{number:.{places}f}"}


def write_report(folder: Path) -> Path:
    page = render(read_run(folder), title=folder.resolve().name)
    with atomic_file(folder / REPORT) as temporary:
        temporary.write_text(page, encoding="utf-8")
    return folder / REPORT


def render(run: Run, title: str) -> str:
    """The same run always gives the same page, whose size grows only with the number of clusters."""
    rng = np.random.default_rng(0)
    clusters = describe_clusters(run, rng)
    return TEMPLATES.get_template("page.html").render(
        title=title,
        version=__version__,
        summary=run.summary,
        clusters=clusters,
        colours={cluster.number: cluster.colour for cluster in clusters},
        patches=draw_map(run, clusters, rng),
        suspicious=suspicious_constraints(run),
        uncertain=least_certain_nodes(run),
        charts=draw_curves(run.curves),
        notes=describe_notes(run.summary["input"]),
    )
