"""WSNE's sampler, losses and clustering in a DGL training loop of your own.

torchrun --nproc-per-node 2 examples/own_loop.py GRAPH JUDGEMENTS.csv CLUSTERS OUT.csv
"""

import itertools
import os
import sys

import pandas as pd
import scipy.sparse as sp
import torch
import torch.distributed as dist
import torch.nn.functional as F

import wsne_dgl as wsne
from wsne_dgl.nn import ConstraintLoss, ReconstructionLoss
from wsne_dgl.samplers import ConstraintSampler

dgl = wsne.import_dgl()
STEPS, DIM = 100, 64


class Gcn(torch.nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = dgl.nn.GraphConv(width, DIM, norm="right")
        self.second = dgl.nn.GraphConv(DIM, DIM, norm="right")

    def forward(self, blocks: list, x: torch.Tensor) -> torch.Tensor:
        kept_columns = F.dropout(torch.ones_like(x[0]), p=0.75, training=self.training)
        return self.second(blocks[1], self.first(blocks[0], x * kept_columns).relu())


def main(graph_file: str, judgements: str, n_clusters: str, out: str) -> None:
    device = torch.device(os.environ.get("DEVICE", "cpu"))  # DEVICE=cuda needs a CUDA build of DGL
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    torch.manual_seed(dist.get_rank())

    data = wsne.read_graph(graph_file)
    graph = dgl.graph(data.adjacency().nonzero(), num_nodes=data.n_nodes).long()
    features = torch.tensor(data.features.toarray() if sp.issparse(data.features) else data.features)
    judged = pd.read_csv(judgements)
    for end in ("source", "target"):
        judged[end] = data.ids.get_indexer(judged[end])  # DGL knows nodes by position

    sampler = ConstraintSampler(graph, fanouts=[10, 10], constraints=judged)
    edge_ids = torch.arange(graph.num_edges())
    loader = dgl.dataloading.DataLoader(graph, edge_ids, sampler, device, use_ddp=True, batch_size=256, shuffle=True)
    model = torch.nn.parallel.DistributedDataParallel(Gcn(features.shape[1]).to(device))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    reconstruction_loss, constraint_loss = ReconstructionLoss(), ConstraintLoss()

    epochs = itertools.chain.from_iterable(itertools.repeat(loader))
    for input_nodes, pairs, blocks in itertools.islice(epochs, STEPS):
        z = model(blocks, features[input_nodes.cpu()].to(device))
        loss = reconstruction_loss(z, pairs.edges, pairs.non_edges)
        loss += constraint_loss(z, pairs.must, pairs.cannot, pairs.free)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    is_first = dist.get_rank() == 0
    dist.destroy_process_group()
    if is_first:
        looped = graph.add_self_loop()  # as in the sampler's blocks
        z = model.module.cpu().eval()([looped, looped], features).detach()
        # The losses saw only directions. A mean over neighbours then passes on what the judged nodes learnt.
        z = F.normalize(dgl.ops.copy_u_mean(looped, F.normalize(z)))
        found = wsne.cluster(z, constraints=judged, n_clusters=int(n_clusters), random_state=0)
        pd.DataFrame({"node": data.ids, "cluster": found.labels_}).to_csv(out, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
