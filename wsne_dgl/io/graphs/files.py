"""`read_graph`: a graph and its features, with every option that the command line has."""

from collections.abc import Iterable, Mapping
from typing import Any

from wsne_dgl.data.graph import Graph
from wsne_dgl.io.labels import read_labelled_graph
from wsne_dgl.io.options import ColumnChoice, PerFile


def read_graph(
    path: Any,
    features: Any = None,
    *,
    directed: bool = False,
    source_column: ColumnChoice | None = None,
    target_column: ColumnChoice | None = None,
    weight_column: ColumnChoice | None = None,
    drop_negative: bool = False,
    header: bool | None = None,
    layout: str | None = None,
    bipartite: bool | None = None,
    id_column: ColumnChoice | None = None,
    feature_ids: Any = None,
    ignore_columns: Iterable[ColumnChoice] = (),
    column_kinds: Mapping[ColumnChoice, str] | None = None,
    encoding: PerFile = None,
    delimiter: PerFile = None,
    sheet: PerFile = None,
    recipe: dict[str, Any] | None = None,
) -> Graph:
    """Read a graph in any format of docs/input-formats.md.

    Columns are chosen by name, by number from 1, or as "last".

    Parameters
    ----------
    path : str, path-like, graph object or None
        A file or folder, or any graph in memory that an estimator takes. None reads `features` alone, as nodes
        without edges.
    features : str, path-like, DataFrame or matrix of shape (n, d), default None
        A node table, which is joined by id, or a matrix, whose row i belongs to the node numbered i. They replace any
        features that the graph has.
    directed : bool, default False
        Keep the direction of edges.
    source_column, target_column : str or int, default None
        The two ends of each edge, where their columns have unusual names or none.
    weight_column : str or int, default None
        The edges' weights, or "none" to ignore them. By default it is a column with a usual name, such as `weight`.
    drop_negative : bool, default False
        Leave out the ties whose weight is negative, which are otherwise an error.
    header : bool, default None
        Whether the graph's table starts with column names, where that cannot be told.
    layout : {"edges", "adjacency-list", "matrix"}, default None
        What a row of the graph's table holds, where that cannot be told.
    bipartite : bool, default None
        True if the ends are two kinds of thing, such as users and items. Only the first kind become nodes, and the
        second their features. False if names such as `user_id,item_id` are for one kind after all.
    id_column : str or int, default None
        The node table's column of ids.
    feature_ids : str, path-like or sequence of shape (n,), default None
        The node that each row of a feature matrix belongs to.
    ignore_columns : iterable of str or int, default ()
        Columns of the node table to keep out of the features, such as the class.
    column_kinds : dict, default None
        For columns of the node table, one of "number", "category", "text", "date" and "vector". A date may have a
        format, as in "date:%d/%m/%Y".
    encoding : str or dict, default None
        The encoding of text files, UTF-8 unless given. Like the next two, it may be a dict with a value for "graph",
        "features" or both.
    delimiter : str or dict, default None
        One character, "tab" or "space". By default it is found from the first lines.
    sheet : str or dict, default None
        The name of a workbook's sheet, or its number from 1.
    recipe : dict, default None
        The `recipe` of an earlier graph, to turn this node table into the same features.

    Returns
    -------
    Graph
        Its `notes` say what reading did to the input, and how each column was used.

    Raises
    ------
    InputError
        If the input cannot be read, or could be read in two ways. The message names the cause.

    Examples
    --------
    >>> import pandas as pd
    >>> edges = pd.DataFrame({"source": ["ann", "bob"], "target": ["bob", "cy"]})
    >>> nodes = pd.DataFrame({"id": ["cy", "ann", "bob"], "floor": [2, 1, 1]})
    >>> graph = read_graph(edges, nodes, column_kinds={"floor": "category"})
    >>> graph.ids.tolist(), graph.feature_names
    (['ann', 'bob', 'cy'], ['floor = 1', 'floor = 2'])
    """
    graph, _ = read_labelled_graph(
        path,
        features,
        directed=directed,
        source_column=source_column,
        target_column=target_column,
        weight_column=weight_column,
        drop_negative=drop_negative,
        header=header,
        layout=layout,
        bipartite=bipartite,
        id_column=id_column,
        feature_ids=feature_ids,
        ignore_columns=[ignore_columns] if isinstance(ignore_columns, str | int) else list(ignore_columns),
        column_kinds=column_kinds or {},
        encoding=encoding,
        delimiter=delimiter,
        sheet=sheet,
        recipe=recipe,
    )
    return graph
