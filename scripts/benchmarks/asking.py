"""Start `wsne ask` on a run, load its page and answer some questions, as a browser on this machine would.

    python scripts/benchmarks/asking.py RUN [--answers 20] [--labels LABELS.npy]

The answers are saved in RUN. Without labels, which are indexed by node id, they alternate.
"""

import argparse
import http.client
import json
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

HOST = "127.0.0.1"
TIMEOUT = 600


class Visitor:
    """Requests to the page whose address `wsne ask` printed."""

    def __init__(self, printed: str) -> None:
        address = re.search(rf"http://{re.escape(HOST)}:(\d+)/\?token=(\S+)", printed)
        if address is None:
            raise SystemExit(f"wsne ask printed no address on {HOST}: {printed!r}")
        self.port, self.token = int(address[1]), address[2]

    def request(self, path: str, body: dict[str, Any] | None = None) -> bytes:
        connection = http.client.HTTPConnection(HOST, self.port, timeout=TIMEOUT)
        target = f"{path}?token={self.token}"
        if body is None:
            connection.request("GET", target)
        else:
            connection.request("POST", target, json.dumps(body), {"Content-Type": "application/json"})
        response = connection.getresponse()
        content = response.read()
        connection.close()
        if response.status != http.client.OK:
            raise SystemExit(f"{path} gave {response.status}: {content[:300]!r}")
        return content


def answer_questions(visitor: Visitor, count: int, labels: np.ndarray | None) -> list[float]:
    """The seconds from each answer to the next question."""
    state = json.loads(visitor.request("/api/state"))
    waits = []
    while state["question"] and len(waits) < count:
        first, second = state["question"]["nodes"]
        source, target = state["question"]["ids"]
        same = len(waits) % 2 == 0 if labels is None else labels[int(source)] == labels[int(target)]
        answer = {"first": first, "second": second, "verdict": "same" if same else "different"}
        start = time.perf_counter()
        state = json.loads(visitor.request("/api/answer", answer | {"opening": state["opening"]}))
        waits.append(time.perf_counter() - start)
    return waits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("--answers", type=int, default=20)
    parser.add_argument("--labels", type=np.load)
    args = parser.parse_args()
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "wsne_dgl", "ask", args.run], stdout=subprocess.PIPE, text=True
    ) as ask:
        try:
            visitor = Visitor(ask.stdout.readline())
            if b"<script" not in visitor.request("/"):
                raise SystemExit("the page has no script")
            opening = time.perf_counter() - start
            waits = answer_questions(visitor, args.answers, args.labels)
        finally:
            ask.terminate()  # it saves, as on Ctrl-C
            ask.communicate()
    if not waits:
        raise SystemExit("the page asked nothing")
    times = {"seconds_to_open": opening, "median_wait": float(np.median(waits)), "longest_wait": max(waits)}
    print(json.dumps({"answers": len(waits)} | {name: round(seconds, 3) for name, seconds in times.items()}))


if __name__ == "__main__":
    main()
