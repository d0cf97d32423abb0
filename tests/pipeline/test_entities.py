import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.datasets import make_blobs

from wsne_dgl import WSNE, InputError, load
from wsne_dgl.evaluation.people import judge_lookalikes, people_table
from wsne_dgl.evaluation.scores import auc, cluster_scores
from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph

TABLE, PEOPLE = people_table(700)
JUDGED = judge_lookalikes(TABLE, PEOPLE, each=60)
KNOWN = 600


def fit(table=TABLE, judged=JUDGED, graph=None, **parameters):
    return WSNE(random_state=0, **parameters).fit(graph, features=table, constraints=judged)


def b_cubed(model, truth=PEOPLE):
    return cluster_scores(truth, model.labels_)["b3"]


def judgements(*rows):
    return pd.DataFrame(rows, columns=["source", "target", "link"])


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """A model of the first records, read back from its folder."""
    folder = tmp_path_factory.mktemp("run")
    fit(TABLE[:KNOWN], judge_lookalikes(TABLE[:KNOWN], PEOPLE, each=60)).save(folder)
    return load(folder)


def test_people_are_found_under_their_judgements():
    model = fit()
    assert b_cubed(model) > 0.96
    assert model.constraints_["satisfied"].all()
    assert np.array_equal(model.labels_, fit().labels_)


@pytest.mark.parametrize(
    "judged", [None, JUDGED[::20], JUDGED[JUDGED["link"] == "must"], JUDGED[JUDGED["link"] == "cannot"]]
)
def test_no_few_or_one_sided_judgements_still_give_people(judged):
    assert b_cubed(fit(judged=judged)) > 0.9


def test_pairs_that_nobody_would_confuse_still_give_people():
    assert b_cubed(fit(TABLE.drop(columns="id"), draw_judgements(PEOPLE, each=60))) > 0.93


def test_a_table_of_a_few_rows():
    rows = [
        ("Jon Smith", "12 Oak Road", "555-0101"),
        ("Smith, John", "12 Oak Rd", "555 0101"),
        ("Maria Garcia", "7 Elm Street", None),
        ("María García", "7 Elm St.", "555-7342"),
        ("Wei Zhang", "90 Harbour Lane", None),
        ("Olu Adeyemi", "3 Mill Close", None),
    ]
    model = fit(pd.DataFrame(rows, columns=["customer", "address", "phone"]), judged=None)
    assert model.labels_.tolist() == [0, 0, 1, 1, 2, 3]


@pytest.mark.parametrize("judged", [None, JUDGED])
@pytest.mark.parametrize("city", ["", "Metropolis"])
def test_records_with_empty_fields_are_not_one_entity(judged, city):
    blank = pd.DataFrame({"id": [f"blank{number}" for number in range(40)], "city": city})
    labels = fit(pd.concat([TABLE, blank], ignore_index=True), judged).labels_
    assert (np.bincount(labels)[labels[-40:]] == 1).all()


def test_a_record_entered_hundreds_of_times_is_one_entity():
    copies = TABLE.iloc[[0] * 300].assign(id=[f"copy{number}" for number in range(300)])
    labels = fit(pd.concat([TABLE, copies], ignore_index=True)).labels_
    assert set(labels[-300:]) == {labels[0]}


def test_a_vague_record_does_not_join_two_crowds_of_copies():
    crowds = [
        ("Acme Supplies", "1 Dock Road", "Leeds", "555-111-2020"),
        ("Acme Supplies", "88 Rue Vert", "Lyon", "313"),
    ]
    rows = [*crowds * 100, ("Acme Supplies", "", "", "")]
    added = pd.DataFrame(rows, columns=["name", "street", "city", "phone"]).assign(id=[f"c{n}" for n in range(201)])
    labels = fit(pd.concat([TABLE, added], ignore_index=True)).labels_[-201:-1]
    assert len(set(labels[::2])) == len(set(labels[1::2])) == 1
    assert labels[0] != labels[1]


def test_edges_tell_apart_records_that_read_alike():
    people = np.arange(600) // 3
    table = pd.DataFrame({"author": TABLE["name"].to_numpy()[people // 2] + " et al"})
    edges = np.array([(first, first + step) for first in range(0, 600, 3) for step in (1, 2)])
    judged = judgements(
        *((n, n + 1, "must") for n in range(1, 180, 6)), *((n, n + 1, "cannot") for n in range(2, 180, 6))
    )
    graph = sp.coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(600, 600))
    assert b_cubed(fit(table, judged, graph), people) > 0.95


@pytest.mark.parametrize("kind", [np.asarray, sp.csr_array, pd.DataFrame])
def test_vectors_in_small_groups(kind):
    points, groups = make_blobs(500, 32, centers=80, cluster_std=2, random_state=0)
    assert b_cubed(fit(kind(points), draw_judgements(groups, each=40)), groups) > 0.95


@pytest.mark.parametrize("n_clusters", [20, 300, 640])
def test_any_number_of_clusters_is_met(n_clusters):
    model = fit(n_clusters=n_clusters)
    assert model.n_clusters_ == n_clusters
    assert model.constraints_["satisfied"].all()


def test_a_graph_in_many_pieces_is_merged_down_to_the_count():
    graph = replace(planted_graph(600, degree=1)[0], features=None)
    assert WSNE(70).fit(graph).n_clusters_ == 70


def test_wrong_judgements_hold_unless_noisy_and_are_the_most_suspicious():
    wrong = np.isin(np.arange(len(JUDGED)), [0, 1, 2])
    judged = JUDGED.assign(link=JUDGED["link"].mask(wrong, "cannot"))
    obeyed, overruled = fit(judged=judged).constraints_, fit(judged=judged, noisy=True).constraints_
    assert obeyed["satisfied"].all()
    assert not overruled["satisfied"][wrong].any()
    assert overruled["satisfied"][~wrong].mean() > 0.97
    assert auc(obeyed["suspicion"][wrong].to_numpy(), obeyed["suspicion"][~wrong].to_numpy()) > 0.97


def test_a_contradiction_breaks_one_judgement_or_is_refused():
    loop = judgements(("r1", "r2", "must"), ("r2", "r3", "must"), ("r1", "r3", "cannot"))
    judged = pd.concat([JUDGED, loop], ignore_index=True)
    assert (~fit(judged=judged).constraints_["satisfied"]).sum() == 1
    with pytest.raises(InputError, match="contradict"):
        fit(judged=judged, strict=True)


def test_a_loaded_model_predicts_new_lookalikes_with_honest_probabilities(earlier):
    asked = judge_lookalikes(TABLE[:KNOWN], PEOPLE, each=200, seed=1)
    chances, same = earlier.predict_pairs(asked[["source", "target"]]), (asked["link"] == "must").to_numpy()
    assert np.square(chances - same).mean() < 0.03
    assert chances.mean() == pytest.approx(same.mean(), abs=0.04)


def test_confidence_is_lower_where_the_entity_is_wrong():
    model = fit(judged=None)
    is_right = ((model.labels_[:, None] == model.labels_) == (PEOPLE[:, None] == PEOPLE)).all(axis=1)
    assert auc(model.confidence_[is_right], model.confidence_[~is_right]) > 0.7


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1), slice(KNOWN, None)])
def test_apply_adds_records_to_their_entities_and_keeps_the_numbers(earlier, rows):
    applied = earlier.apply(None, TABLE[rows].reset_index(drop=True))
    labels = pd.Series(earlier.labels_, earlier.node_ids_).reindex(TABLE["id"])
    labels[applied.node_ids_] = applied.labels_
    assert np.array_equal(labels[:KNOWN], earlier.labels_)
    is_known = np.isin(PEOPLE[KNOWN:], PEOPLE[:KNOWN])
    assert (np.isin(labels[KNOWN:], earlier.labels_) == is_known).mean() > 0.93
    assert cluster_scores(PEOPLE, labels.to_numpy(int))["b3"] > 0.95
    assert applied.summary_["new_nodes"] == len(TABLE) - KNOWN


def test_apply_does_not_take_another_record_for_the_one_whose_id_it_has(earlier):
    renamed = TABLE[1:41].assign(id=TABLE["id"][:40].to_numpy()).reset_index(drop=True)
    assert (earlier.apply(None, renamed).labels_ == earlier.labels_[1:41]).mean() > 0.9


def test_apply_names_a_missing_column(earlier):
    with pytest.raises(InputError, match="phone"):
        earlier.apply(None, TABLE.drop(columns="phone"))


def test_classes_in_a_matrix_alone_come_from_a_neighbour_graph_and_apply_to_other_rows():
    points, classes = make_blobs(400, 20, centers=3, cluster_std=5, random_state=0)
    model = fit(points[:300], draw_judgements(classes[:300], each=20), n_clusters=3, steps=20)
    assert model.run_.model.entities is None
    labels = np.r_[model.labels_, model.predict(None, points[300:])]
    assert cluster_scores(classes, labels)["accuracy"] > 0.95


def test_the_command_never_imports_torch(tmp_path):
    TABLE.to_csv(tmp_path / "people.csv", index=False)
    arguments = ["fit", "--features", str(tmp_path / "people.csv"), "--out", str(tmp_path / "run")]
    program = f"import sys; from wsne_dgl.cli.main import main; main({arguments}); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=False).returncode == 0
    assert b_cubed(load(tmp_path / "run")) > 0.9
