"""Starting several ranks on this machine's loopback, as one host or as several."""

import socket
import sys

LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "OMP_NUM_THREADS": "1"}


def torchrun(ranks_per_host, n_hosts=1):
    """The start of the command, with a port that is free."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--master-addr 127.0.0.1 --master-port {port} --nnodes {n_hosts} --nproc-per-node {ranks_per_host}"
    return [sys.executable, "-m", "torch.distributed.run", *options.split()]
