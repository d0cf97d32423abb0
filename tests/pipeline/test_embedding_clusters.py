import numpy as np
import pandas as pd
import pytest
import torch
from cases import accuracy, blobs

from wsne_dgl import InputError, cluster
from wsne_dgl.evaluation.synthetic import draw_judgements


@pytest.mark.parametrize("n_clusters", [None, 5])
def test_a_tensor_far_from_the_origin_is_clustered_under_its_judgements(n_clusters):
    z, classes = blobs(600, 5, spread=0.2)
    z = torch.from_numpy(1000 + 30 * z).requires_grad_()
    found = cluster(z, constraints=draw_judgements(classes, 80), n_clusters=n_clusters)
    assert accuracy(classes, found.labels_) > 0.97
    assert found.n_clusters_ == 5 and found.satisfied_.all()


def test_lumps_on_one_ray_from_the_origin_stay_apart():
    classes = np.arange(300) % 3
    z = np.outer(1 + classes, [5, 5]) + np.random.default_rng(0).normal(scale=0.3, size=(300, 2))
    assert accuracy(classes, cluster(z, n_clusters=3).labels_) > 0.97


def test_the_index_of_a_table_names_its_rows():
    table = pd.DataFrame([[0, 0], [0, 1], [9, 9], [9, 8]], index=list("abcd"))
    labels = cluster(table, n_clusters=2, must_link=[("a", "c")], cannot_link=[("a", "b")]).labels_
    assert labels[0] == labels[2] != labels[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 9}, "only 4 nodes"),
        ({"must_link": [(0, 7)]}, "not in the graph"),
        ({"must_link": [(0, 1), (1, 2)], "cannot_link": [(0, 2)], "strict": True}, "contradict"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        cluster(np.eye(4), **options)
