"""The errors that the CLI reports in one line, without a traceback."""


class InputError(ValueError):
    """The input or a setting cannot be used. The message names the cause.

    Examples
    --------
    >>> import wsne_dgl as wsne
    >>> wsne.COPKMeans(n_clusters=3).fit([[0.0], [1.0]])
    Traceback (most recent call last):
    wsne_dgl.errors.InputError: 3 clusters were asked for, but there are only 2 nodes
    """


class TrainingError(RuntimeError):
    """A fit went wrong, and gives no result instead of a bad one.

    Examples
    --------
    >>> import networkx as nx
    >>> import wsne_dgl as wsne
    >>> wsne.ERGM("edges + triangle").fit(nx.path_graph(5))
    Traceback (most recent call last):
    wsne_dgl.errors.TrainingError: the estimate is infinite (triangle → -inf): ...
    """
