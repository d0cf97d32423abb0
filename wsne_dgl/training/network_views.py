"""The views of each node that the network reads: its features at several ranges, and its place in the graph."""

from dataclasses import replace

import torch
from torch import Tensor

from wsne_dgl.data.graph import Graph
from wsne_dgl.data.input_columns import InputColumns
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.nn.rows import unit_rows
from wsne_dgl.samplers.network_batches import Views
from wsne_dgl.training.propagation import input_table, propagate
from wsne_dgl.training.structure_features import STRUCTURE_WIDTH_BESIDE_FEATURES
from wsne_dgl.training.workspace import Workspace

FAR_HOPS = (0.0, 0.0, 1.0, 0.0, 1.0)
COMMUNITY_COLUMNS = 256  # smaller communities share columns with the larger, which the other views tell apart
COMMUNITY_HOPS = 6
COMMUNITY_POWER = 0.4  # brings out the communities that a node only borders on


def network_views(graph: Graph, operator: GCNOperator, columns: InputColumns, workspace: Workspace) -> Views:
    """With X the mapped features and S the structure features, the layer sums X, or S if there is no X.

    The own views are X, Â²X + Â⁴X, Â²S and the communities nearby. All are bfloat16, since gathering a batch's rows is
    much of a step, and half the bytes take half the time.
    """
    inputs, own = [], []
    if columns.feature_map is not None:
        mapped = input_table(graph, InputColumns(columns.feature_map), workspace, torch.bfloat16)
        inputs.append(mapped)
        own += [mapped, propagate(operator, mapped, FAR_HOPS, workspace)]
    if columns.structure is not None:
        structure = input_table(graph, replace(columns, feature_map=None), workspace, torch.bfloat16)
        inputs.append(structure)
        own.append(propagate(operator, structure, (0.0, 0.0, 1.0), workspace))
    if columns.communities is not None:
        own.append(_communities_nearby(operator, torch.from_numpy(columns.communities), workspace))

    def side_by_side(rows: slice) -> Tensor:
        return torch.cat([unit_rows(view[rows].float()) for view in own], dim=1)

    summed, widths = inputs[0], [view.shape[1] for view in own]
    joined = workspace.fill((len(summed), sum(widths)), side_by_side, torch.bfloat16)
    return Views(operator, summed, joined, [summed.shape[1], *widths])


def view_bytes(columns: InputColumns, n_nodes: int) -> int:
    """About the most that `network_views` holds at once, counting structure and communities still to be found."""
    n_features, n_structure = columns.widths
    width = 6 * n_features + 4 * max(n_structure, STRUCTURE_WIDTH_BESIDE_FEATURES) + 3 * COMMUNITY_COLUMNS
    return n_nodes * width * torch.bfloat16.itemsize


def _communities_nearby(operator: GCNOperator, communities: Tensor, workspace: Workspace) -> Tensor:
    """For each node, how likely a short random walk from it is to end in each community. -1 is in none."""
    shape = (len(communities), COMMUNITY_COLUMNS)

    def membership(rows: slice) -> Tensor:
        numbers = communities[rows].to(operator.scale.device).long()
        # With this factor, Â takes the steps of a random walk, up to the scale of each row.
        weights = (numbers >= 0) / operator.scale[rows]
        table = torch.zeros(len(numbers), COMMUNITY_COLUMNS, device=numbers.device)
        return table.scatter_(1, numbers[:, None] % COMMUNITY_COLUMNS, weights[:, None])

    walked = workspace.fill(shape, membership, torch.bfloat16)
    walked = propagate(operator, walked, (0.0,) * COMMUNITY_HOPS + (1.0,), workspace)
    return workspace.fill(shape, lambda rows: _damped(walked[rows].float()), torch.bfloat16)


def _damped(chances: Tensor) -> Tensor:
    # exp and log are vectorised for small numbers, where pow is not.
    return ((chances + 1e-20).log() * COMMUNITY_POWER).exp()
