"""The views of each node that the network reads: its features at several ranges, and its place in the graph."""

from collections.abc import Callable

import torch
from torch import Tensor

from wsne_dgl.data.input_columns import InputColumns
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.nn.rows import unit_rows
from wsne_dgl.samplers.network_batches import Views
from wsne_dgl.training.propagation import propagate
from wsne_dgl.training.structure_features import STRUCTURE_WIDTH_BESIDE_FEATURES
from wsne_dgl.training.workspace import Workspace

FAR_HOPS = (0.0, 0.0, 1.0, 0.0, 1.0)
COMMUNITY_COLUMNS = 256  # smaller communities share columns with the larger, which the other views tell apart
COMMUNITY_HOPS = 6
COMMUNITY_POWER = 0.4  # brings out the communities that a node only borders on


def network_views(graph: GCNOperator, table: Tensor, columns: InputColumns, workspace: Workspace) -> Views:
    """`table` holds the rows of `columns`: the mapped features X, then the structure features S.

    The layer sums X, and the own views are X, Â²X + Â⁴X, Â²S and the communities nearby. With no features, it sums S.
    """
    n_features, n_structure = columns.widths

    def halved(compute: Callable[[slice], Tensor], width: int) -> Tensor:
        # Gathering a batch's rows is much of a step, and half the bytes take half the time.
        return workspace.fill((len(table), width), compute, torch.bfloat16, threads=True)

    structure = halved(lambda rows: table[rows, n_features:], n_structure) if n_structure else None
    summed = halved(lambda rows: table[rows, :n_features], n_features) if n_features else structure
    assert summed is not None
    own = [summed, propagate(graph, summed, FAR_HOPS, workspace)] if n_features else []
    if structure is not None:
        own.append(propagate(graph, structure, (0.0, 0.0, 1.0), workspace))
    if columns.communities is not None:
        own.append(_communities_nearby(graph, torch.from_numpy(columns.communities), workspace))

    widths = [view.shape[1] for view in own]
    joined = halved(lambda rows: torch.cat([unit_rows(view[rows].float()) for view in own], dim=1), sum(widths))
    return Views(graph, summed, joined, [summed.shape[1], *widths])


def view_bytes(columns: InputColumns, n_nodes: int) -> int:
    """About the most that `network_views` holds at once, counting structure and communities still to be found."""
    n_features, n_structure = columns.widths
    width = 6 * n_features + 4 * max(n_structure, STRUCTURE_WIDTH_BESIDE_FEATURES) + 3 * COMMUNITY_COLUMNS
    return n_nodes * width * torch.bfloat16.itemsize


def _communities_nearby(graph: GCNOperator, communities: Tensor, workspace: Workspace) -> Tensor:
    """For each node, how likely a short random walk from it is to end in each community. -1 is in none."""
    shape = (len(communities), COMMUNITY_COLUMNS)

    def membership(rows: slice) -> Tensor:
        numbers = communities[rows].to(graph.scale.device).long()
        # With this factor, Â takes the steps of a random walk, up to the scale of each row.
        weights = (numbers >= 0) / graph.scale[rows]
        table = torch.zeros(len(numbers), COMMUNITY_COLUMNS, device=numbers.device)
        return table.scatter_(1, numbers[:, None] % COMMUNITY_COLUMNS, weights[:, None])

    walked = workspace.fill(shape, membership, torch.bfloat16, threads=True)
    walked = propagate(graph, walked, (0.0,) * COMMUNITY_HOPS + (1.0,), workspace)
    return workspace.fill(shape, lambda rows: _damped(walked[rows].float()), torch.bfloat16, threads=True)


def _damped(chances: Tensor) -> Tensor:
    # exp and log are vectorised for small numbers, where pow is not.
    return ((chances + 1e-20).log() * COMMUNITY_POWER).exp()
