from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, make_blobs

from wsne_dgl.config import Settings
from wsne_dgl.evaluation.people import judge_lookalikes, people_table
from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph
from wsne_dgl.io.constraints import as_constraints
from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.pipeline.grain import Grain, guess_grain
from wsne_dgl.pipeline.job import Job

TABLE, PEOPLE = people_table(400)


def grain(graph, judged=None, n_clusters=None):
    given = as_constraints(graph.ids, None, None, judged)
    return guess_grain(Job(graph, given, n_clusters, Settings(), (), noisy=False, strict=False, seed=0))


@pytest.mark.parametrize("each", [0, 1, 5, 40])
def test_a_table_of_near_duplicates_is_entities(each):
    assert grain(as_graph(None, TABLE), judge_lookalikes(TABLE, PEOPLE, each) if each else None) is Grain.ENTITIES


def test_judgements_about_classes_outweigh_the_duplicates():
    by_city = draw_judgements(pd.factorize(TABLE["city"] < "M")[0], each=30)
    assert grain(as_graph(None, TABLE.drop(columns="id")), by_city) is Grain.CLASSES


@pytest.mark.parametrize("each", [0, 100])
def test_digits_are_classes(each):
    pixels, digits = load_digits(return_X_y=True)
    assert grain(as_graph(None, pixels), draw_judgements(digits, each) if each else None) is Grain.CLASSES


@pytest.mark.parametrize("each", [0, 20])
def test_vectors_in_many_small_groups_are_entities(each):
    points, groups = make_blobs(800, 32, centers=100, cluster_std=3, random_state=0)
    assert grain(as_graph(None, points), draw_judgements(groups, each) if each else None) is Grain.ENTITIES


def test_short_titles_from_a_small_vocabulary_are_not_duplicates():
    words = np.random.default_rng(0).choice([f"{a}{b}ing" for a in "bcdfg" for b in ("al", "um", "ix")], (900, 3))
    table = pd.DataFrame({"title": [" and ".join(title) for title in words]})
    assert grain(as_graph(planted_graph(900, n_features=0)[0], table)) is Grain.CLASSES


@pytest.mark.parametrize(
    ("n_clusters", "expected"), [(None, Grain.CLASSES), (60, Grain.CLASSES), (200, Grain.ENTITIES)]
)
def test_a_graph_is_classes_unless_asked_for_very_many_clusters(n_clusters, expected):
    graph, classes = planted_graph(400)
    for variant in (graph, replace(graph, features=None)):
        assert grain(variant, draw_judgements(classes, each=30), n_clusters) is expected
