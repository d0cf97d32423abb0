"""Runs that earlier code wrote, which must keep their answers. Never write these folders again: add new ones."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from wsne_dgl import Interview, load

SAMPLES = Path(__file__).parent / "data"
NAMES = ["007", "ann", "bob", "cy", "di", "eve", "fay", "gus"]
BARBELL = nx.relabel_nodes(nx.barbell_graph(4, 0), dict(enumerate(NAMES)))
PEOPLE = pd.DataFrame({"id": NAMES, "age": [20, 22, 25, 30, 40, 44, 50, 52], "town": list("aaabbbcc")})
CAVES = nx.connected_caveman_graph(3, 8)
HEIGHTS = pd.DataFrame({"id": range(24), "height": np.arange(24) // 8 + np.arange(24) % 5 / 4})
CUSTOMERS = pd.DataFrame(
    [
        ("c0", "Maria Okafor", "12 Mill Lane, Leeds"),
        ("c1", "Maria Okafer", "12 Mill Ln, Leeds"),
        ("c2", "Okafor, Maria", "12 Mill Lane"),
        ("c3", "Tomasz Wojcik", "7 Quay Street, Hull"),
        ("c4", "Tomas Wojcik", "7 Quay St, Hull"),
        ("c5", "Priya Raman", "88 Station Road, York"),
        ("c6", "Priya Ramen", "88 Station Rd, York"),
        ("c7", "Henrik Lund", "3 Abbey Close, Bath"),
        ("c8", "Mario Oakes", "40 Mill Lane, Leeds"),
    ],
    columns=["id", "name", "address"],
)
BARBELL_PAIRS = [("007", "ann"), ("ann", "cy"), ("cy", "eve")]
CUSTOMER_PAIRS = [("c0", "c1"), ("c3", "c4"), ("c2", "c8"), ("c5", "c7")]
# For each folder: what it was fitted on, some pairs, and their probabilities.
CASES = {
    "run-v1": ((BARBELL, PEOPLE), BARBELL_PAIRS, [1, 0.9931, 0.0069]),
    "run-v2": ((BARBELL, PEOPLE), BARBELL_PAIRS, [1, 0.9965, 0.0137]),
    "run-v2-network": ((CAVES, HEIGHTS), [(0, 1), (8, 9), (0, 8)], [1, 0.9982, 0]),
    "run-v2-entities": ((None, CUSTOMERS), CUSTOMER_PAIRS, [1, 0.9801, 0.1201, 0.0014]),
}


@pytest.mark.parametrize("name", CASES)
def test_a_run_opens_predicts_and_applies_as_it_did_and_again_once_saved_anew(name, tmp_path):
    folder, (inputs, pairs, probabilities) = SAMPLES / name, CASES[name]
    clusters, judgements = pd.read_csv(folder / "clusters.csv"), pd.read_csv(folder / "constraints.csv")
    load(folder).save(tmp_path)
    for model in (load(folder), load(tmp_path)):
        assert model.node_ids_.tolist() == clusters.node.tolist()
        assert model.labels_.tolist() == clusters.cluster.tolist()
        np.testing.assert_allclose(model.confidence_, clusters.confidence, atol=1e-4)
        columns = ["target", "link", "weight"]
        assert model.constraints_[columns].to_numpy().tolist() == judgements[columns].to_numpy().tolist()
        np.testing.assert_allclose(model.predict_pairs(pairs), probabilities, atol=1e-4)

        applied = model.apply(*inputs)
        np.testing.assert_allclose(applied.embedding_, np.load(folder / "embeddings.npy"), atol=1e-3)
        np.testing.assert_array_equal(applied.labels_, model.labels_)


@pytest.mark.parametrize("name", CASES)
def test_a_run_can_be_interviewed(name):
    interview = Interview(load(SAMPLES / name))
    source, target = interview.next_pair()
    interview.answer(source, target, "same")
    assert pd.Series(interview.labels_, interview.node_ids_).loc[[source, target]].nunique() == 1


def test_format_1_is_the_linear_model_and_format_2_keeps_names_and_nodes():
    assert load(SAMPLES / "run-v1").run_.model.settings.capacity == "linear"
    run = load(SAMPLES / "run-v2").run_
    assert run.model.settings.capacity == "linear"
    assert run.names_by_number == {1: "Elders"} and run.answered.tolist() == [[5, 6]]
    assert run.context.adjacency.nnz == 26 and run.context.fields([1]).to_numpy().tolist() == [["a", "22"]]


def test_the_network_places_a_new_node_as_it_did():
    model, grown = load(SAMPLES / "run-v2-network"), nx.Graph([*CAVES.edges, (24, 10), (24, 11)])
    applied = model.apply(grown, pd.concat([HEIGHTS, pd.DataFrame({"id": [24], "height": [1.5]})]))
    new = applied.node_ids_.get_loc(24)
    assert model.run_.model.settings.capacity == "network" and applied.labels_[new] == 1
    np.testing.assert_allclose(applied.embedding_[new], [-0.5243, 0.4360, 0.2811, -0.6752], atol=1e-3)


def test_the_entities_take_in_new_records_as_they_did():
    rows = [("c9", "Henrik Lundt", "3 Abbey Cl, Bath"), ("c10", "Wei Zhang", "5 Park View, Derby")]
    applied = load(SAMPLES / "run-v2-entities").apply(None, pd.DataFrame(rows, columns=CUSTOMERS.columns))
    assert applied.labels_.tolist() == [3, 5]
    np.testing.assert_allclose(applied.confidence_, [0.9907, 0.9956], atol=1e-3)
