"""Cutting a user's `forward(blocks, x)` into layers, so that inference never holds a many-hop neighbourhood.

A graph layer is a submodule that is called with a block. To compute one for a chunk of nodes, `forward` is run with
that chunk's whole neighbourhoods as its block, and the graph layers below it answer from their finished tables. The
code between them runs as it is, so skip connections, norms and heads need no special care.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from wsne_dgl.data.graph import Graph
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.blocks import Block
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.samplers.host_neighbors import HostSampler

TRIAL_NODES = 24  # with two edges a node, enough for uneven degrees and for neighbours outside a chunk
ROUNDING = 1e-3  # relative; a GPU may multiply float32 with only ten bits


@dataclass(frozen=True)
class _Call:
    """One call of a graph layer during `forward`."""

    depth: int  # of its block
    row_shape: tuple[int, ...]  # of its output; attention layers have (heads, columns)


class _LayerDone(Exception):
    """Carries a layer's output out of `forward`, whose remaining layers are not needed yet."""


def split_into_layers(
    encoder: nn.Module, graph: GCNOperator, inputs: Tensor, device: torch.device
) -> list[Callable[[list[Tensor], slice], Tensor]]:
    """The encoder's layers, for `infer`.

    An encoder whose output depends on the chunks, or that passes messages outside its submodules, cannot be cut. Its
    one layer is then `forward` on the whole graph at once, which is as exact but takes more memory.
    """
    replay = _Replay(encoder, HostSampler(graph, fanout=1), device)
    if calls := _find_calls(encoder, inputs.shape[1], device):
        return replay.layers(calls)
    whole = cache(lambda: replay.whole_graph(inputs))
    return [lambda tables, rows: whole()[rows]]


@dataclass(frozen=True)
class _Replay:
    """Runs an encoder's `forward` on one graph, a part at a time."""

    encoder: Any
    neighbors: HostSampler
    device: torch.device

    def whole_graph(self, inputs: Tensor) -> Tensor:
        """The output for all nodes at once."""
        nodes = torch.arange(len(inputs))
        block = self.neighbors.whole(nodes).to_dgl(nodes).to(self.device)
        return self.encoder([block] * self.encoder.n_layers, inputs.to(self.device, torch.float32))

    def calls(self, inputs: Tensor) -> list[_Call]:
        """The calls of graph layers that `forward` makes, in order."""
        blocks = [_self_loops(torch.arange(len(inputs))).to(self.device) for _ in range(self.encoder.n_layers)]
        calls = []

        def note(depth: int, run: Callable[[], Tensor]) -> Tensor:
            output = run()
            calls.append(_Call(depth, row_shape=tuple(output.shape[1:])))
            return output

        with _intercepting(self.encoder, blocks, note):
            self.encoder(blocks, inputs.to(self.device))
        return calls

    def layers(self, calls: list[_Call]) -> list[Callable[[list[Tensor], slice], Tensor]]:
        """One for each call. The last also runs what follows it in `forward`."""
        return [partial(self._layer, calls, place) for place in range(len(calls))]

    def _layer(self, calls: list[_Call], place: int, tables: list[Tensor], rows: slice) -> Tensor:
        depth, outputs = calls[place].depth, torch.arange(rows.start, rows.stop)
        sources, block = self.neighbors.compact_for_dgl(self.neighbors.whole(outputs))
        below = [_self_loops(sources) for _ in range(depth)]
        above = [_self_loops(outputs) for _ in range(depth + 1, self.encoder.n_layers)]
        blocks = [part.to(self.device) for part in (*below, block, *above)]
        turns = iter(range(len(calls)))

        def answer(block_depth: int, run: Callable[[], Tensor]) -> Tensor:
            turn = next(turns)
            if turn < place:
                nodes = sources if block_depth < depth else outputs
                known = tables[1 + turn].index_select(0, nodes).to(self.device)
                return known.view(len(nodes), *calls[turn].row_shape)
            if turn < len(calls) - 1:
                raise _LayerDone(run())
            return run()

        x = tables[0].index_select(0, sources).to(self.device, torch.float32)
        try:
            with _intercepting(self.encoder, blocks, answer):
                return self.encoder(blocks, x)
        except _LayerDone as done:
            return done.args[0]


def _find_calls(encoder: nn.Module, width: int, device: torch.device) -> list[_Call]:
    """The graph layers, if replaying them in chunks gives the same as one pass on a small random graph."""
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(TRIAL_NODES, size=(2, 2 * TRIAL_NODES))
    graph = GCNOperator.of(Adjacency.of(Graph.from_edges(sources, targets, pd.RangeIndex(TRIAL_NODES))))
    replay = _Replay(encoder, HostSampler(graph, fanout=1), device)
    tables = [torch.from_numpy(rng.standard_normal((TRIAL_NODES, width), np.float32))]
    with suppress(Exception):  # a fault of the encoder's own shows again on the whole graph
        expected, calls = replay.whole_graph(tables[0]).cpu(), replay.calls(tables[0])
        for layer in replay.layers(calls):
            parts = [layer(tables, rows) for rows in (slice(0, 3), slice(3, TRIAL_NODES))]
            tables.append(torch.cat(parts).flatten(start_dim=1).cpu())
        if calls and (tables[-1] - expected).abs().max() <= ROUNDING * expected.abs().max():
            return calls
    return []


@contextmanager
def _intercepting(
    encoder: nn.Module, blocks: list[Any], handle: Callable[[int, Callable[[], Tensor]], Tensor]
) -> Iterator[None]:
    """Send each outermost call of a submodule with one of `blocks` to `handle(depth, run)`."""
    depths = {id(block): depth for depth, block in enumerate(blocks)}
    is_inside = False

    def intercept(forward: Callable[..., Tensor], *arguments: Any, **options: Any) -> Tensor:
        nonlocal is_inside
        found = [depths[id(value)] for value in (*arguments, *options.values()) if id(value) in depths]
        if is_inside or not found:
            return forward(*arguments, **options)
        is_inside = True
        try:
            return handle(found[0], partial(forward, *arguments, **options))
        finally:
            is_inside = False

    with ExitStack() as patches:
        for module in encoder.modules():
            if module is not encoder:
                patches.enter_context(patch.object(module, "forward", partial(intercept, module.forward)))
        yield


def _self_loops(nodes: Tensor) -> Any:
    """A block that stands in for one that is not needed."""
    return Block(torch.arange(len(nodes) + 1), torch.arange(len(nodes)), torch.ones(len(nodes))).to_dgl(nodes)
