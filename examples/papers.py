"""Write the generated files that docs/guide.md uses: papers on six topics, their citations, and some judgements."""

from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph

EARLIER_PAPERS, LATER_PAPERS = 1400, 100
TOPICS = {
    "astronomy": "galaxies orbits quasars nebulae redshift comets pulsars exoplanets starlight supernovae",
    "genetics": "genomes alleles mutations codons enzymes heredity chromosomes proteins methylation RNA",
    "climate": "glaciers monsoons aerosols oceans droughts permafrost rainfall emissions heatwaves clouds",
    "economics": "markets tariffs auctions wages inflation credit taxes pensions unemployment prices",
    "linguistics": "syntax vowels dialects lexicons grammar pronouns loanwords intonation verbs bilingualism",
    "robotics": "grippers sensors gaits torque drones actuators odometry servos rovers exoskeletons",
}
TITLES = (
    "On {}, {} and {}",
    "What {} and {} tell us about {}",
    "From {} to {}, by way of {}",
    "A second look at {}, with notes on {} and {}",
    "Do {} and {} explain {}?",
)
ON_TOPIC = 0.65  # the share of a title's words from its own topic: a reader can usually tell, but not always


def write_titles(topics: np.ndarray, rng: np.random.Generator) -> list[str]:
    vocabulary = [words.split() for words in TOPICS.values()]
    titles = []
    for topic in topics:
        sources = np.where(rng.random(3) < ON_TOPIC, topic, rng.integers(len(TOPICS), size=3))
        places = rng.choice(len(vocabulary[topic]), size=3, replace=False)
        words = [vocabulary[source][place] for source, place in zip(sources, places, strict=True)]
        titles.append(rng.choice(TITLES).format(*words))
    return titles


def write_files(folder: Path) -> None:
    rng = np.random.default_rng(0)
    graph, topics = planted_graph(EARLIER_PAPERS + LATER_PAPERS, len(TOPICS), degree=7, homophily=0.55, n_features=0)
    ids = np.array([f"P{number:04}" for number in range(graph.n_nodes)])
    papers = pd.DataFrame({"id": ids, "title": write_titles(topics, rng), "topic": np.array(list(TOPICS))[topics]})

    folder.mkdir(parents=True, exist_ok=True)
    for suffix, count in (("", EARLIER_PAPERS), ("-later", graph.n_nodes)):
        cites = sp.tril(graph.adjacency()[:count, :count])
        citations = pd.DataFrame({"source": ids[cites.row], "target": ids[cites.col]})
        citations.to_csv(folder / f"citations{suffix}.csv", index=False)
        papers[:count].to_csv(folder / f"papers{suffix}.csv", index=False)

    judged = draw_judgements(topics[:EARLIER_PAPERS], each=60, wrong=0.03).sample(frac=1, random_state=0)
    answers = judged.link.map({"must": "same", "cannot": "different"})
    judged = judged.assign(source=ids[judged.source], target=ids[judged.target], link=answers)
    judged.to_excel(folder / "judgements.xlsx", index=False)
    pairs = rng.choice(ids[:EARLIER_PAPERS], (20, 2), replace=False)
    pd.DataFrame(pairs, columns=["source", "target"]).to_csv(folder / "pairs.csv", index=False)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    write_files(parser.parse_args().folder)
