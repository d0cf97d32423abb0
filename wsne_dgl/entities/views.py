"""Whole records as points in which to look for neighbours: one view for all the text, and one for each matrix."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self, TypeAlias

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from wsne_dgl.entities.bags import Bags
from wsne_dgl.entities.records import MATRIX, Records
from wsne_dgl.entities.tokens import trigram_counts, word_counts
from wsne_dgl.entities.vectors import Vectors
from wsne_dgl.utils.linear import unit_rows

View: TypeAlias = Bags | Vectors

TEXT, LINKS = "all text", "links"
MAX_LINKS = 200  # of a hub's neighbours that are compared, so that its pairs do not cost the square of its degree


@dataclass(frozen=True)
class TextField:
    """A column of text, in which each distinct value is worked on once."""

    values: pa.Array
    codes: np.ndarray  # (n,) each record's value

    @classmethod
    def of(cls, texts: pa.Array) -> Self:
        """From a plain text for each record."""
        encoded = texts.dictionary_encode()
        return cls(encoded.dictionary, encoded.indices.to_numpy())

    @cached_property
    def trigrams(self) -> sp.csr_array:
        """The counts in each value."""
        return trigram_counts(self.values)

    @cached_property
    def words(self) -> sp.csr_array:
        """The counts in each value."""
        return word_counts(self.values)


class Views:
    """The views of some records, by name. Each is built when it is first needed."""

    def __init__(self, records: Records) -> None:
        self.records = records

    @cached_property
    def texts(self) -> dict[str, TextField]:
        """The text fields."""
        return {name: TextField.of(self.records.text(name)) for name in self.records.texts}

    @cached_property
    def vectors(self) -> dict[str, Vectors]:
        """The matrices, before whitening."""
        return {name: Vectors.of(matrix) for name, matrix in self.records.vectors.items()}

    @cached_property
    def links(self) -> Bags:
        """Each node as the set of itself and its neighbours."""
        n_records, (sources, targets) = self.records.n_records, self.records.edges.T
        nodes = np.arange(n_records, dtype=np.int32)
        ends = np.r_[sources, targets, nodes], np.r_[targets, sources, nodes]
        sets = sp.csr_array((np.ones(len(ends[0]), np.float32), ends), shape=(n_records, n_records))
        places = np.arange(sets.nnz) - sets.indptr[:-1].repeat(np.diff(sets.indptr))
        sets.data = (places < MAX_LINKS).astype(np.float32)
        sets.eliminate_zeros()
        return Bags.of(sets)

    @cached_property
    def searched(self) -> dict[str, View]:
        """The views in which neighbours are sought. Links are one only where there is nothing else."""
        views: dict[str, View] = {}
        if self.texts:
            # The fields share their columns, so a value that is in the wrong field still counts.
            counts = sum((field.trigrams + field.words)[field.codes] for field in self.texts.values())
            views[TEXT] = Bags.of(counts).with_slight_rows_shrunk()
        if self.records.counts:
            views[MATRIX] = Bags.of(self.records.count_matrix())
        views |= {name: vectors.whitened() for name, vectors in self.vectors.items()}
        return views or {LINKS: self.links}

    def embedding(self, dim: int) -> np.ndarray:
        """(n, dim) rows of length 1, whose cosines are about the mean of those in the views."""
        sketches = (self.vectors.get(name, view).sketch(dim) for name, view in self.searched.items())
        return unit_rows(reduce(np.add, sketches)).astype(np.float32, copy=False)
