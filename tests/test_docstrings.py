"""Every example in a docstring runs, and every public name is documented in full."""

import doctest
import inspect
import pkgutil
import re
from importlib import import_module

import pytest

import wsne_dgl
import wsne_dgl.nn
import wsne_dgl.samplers

PUBLIC_PACKAGES = (wsne_dgl, wsne_dgl.nn, wsne_dgl.samplers)


def examples():
    for found in pkgutil.walk_packages(wsne_dgl.__path__, "wsne_dgl."):
        if not found.name.endswith("__main__"):
            tests = doctest.DocTestFinder().find(import_module(found.name))
            yield from (pytest.param(test, id=test.name) for test in tests if test.examples)


def is_ours(item):
    return getattr(item, "__module__", "").startswith("wsne_dgl")


def public_items():
    """The exported classes and functions, and the public methods and properties that we wrote for those classes."""
    items = {}
    for package in PUBLIC_PACKAGES:
        for name in package.__all__:
            items[name] = exported = getattr(package, name)
            for owner in filter(is_ours, getattr(exported, "__mro__", ())):
                for member_name in vars(owner):
                    member = inspect.getattr_static(owner, member_name)
                    is_method = inspect.isfunction(member) or isinstance(member, classmethod | staticmethod | property)
                    if is_method and not member_name.startswith("_"):
                        items[f"{owner.__name__}.{member_name}"] = getattr(owner, member_name)
    return [pytest.param(item, id=name) for name, item in items.items()]


def sections(docstring):
    """The text under each numpydoc heading."""
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(docstring or ""), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def documented_parameters(item):
    """Each name under Parameters, with the rest of its line. A subclass may leave them to its parent."""
    documented = {}
    for owner in reversed(list(filter(is_ours, getattr(item, "__mro__", [item])))):
        for line in re.findall(r"^\S.*", sections(owner.__doc__).get("Parameters", ""), re.MULTILINE):
            names, _, kind = line.partition(" : ")
            documented |= {name.lstrip("*"): kind for name in names.split(", ")}
    return documented


def faults(item):
    """What the docstring lacks."""
    if not item.__doc__:
        return ["a docstring"]
    if isinstance(item, property):
        return []
    found = sections(item.__doc__)
    missing = [] if ">>>" in found.get("Examples", "") else ["an example"]
    if inspect.isclass(item) and issubclass(item, Exception):
        return missing

    signature, documented = inspect.signature(item), documented_parameters(item)
    for name, parameter in signature.parameters.items():
        is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if name == "self" or (is_variadic and inspect.isclass(item)):  # torch's Module takes anything
            continue
        has_default = parameter.default is not parameter.empty
        if name not in documented:
            missing.append(f"the parameter {name}")
        elif not documented[name] and not is_variadic:
            missing.append(f"the type of {name}")
        elif has_default and not re.search("default|optional|None", documented[name]):
            missing.append(f"the default of {name}")
    returns_something = not inspect.isclass(item) and signature.return_annotation not in (None, "None")
    if returns_something and not found.keys() & {"Returns", "Yields"}:
        missing.append("what it returns")
    return missing


@pytest.mark.parametrize("test", list(examples()))
def test_the_example_gives_what_it_shows(test, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = []
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(test, out=report.append).failed == 0, "".join(report)


@pytest.mark.parametrize("item", public_items())
def test_a_public_name_has_a_whole_numpydoc_docstring(item):
    missing = faults(item)
    assert not missing, f"it lacks {', '.join(missing)}"


def test_the_check_notices_each_omission():
    def scale(rows, factor=2, *, copy) -> list:
        """Multiply.

        Parameters
        ----------
        rows
            The numbers.
        factor : float
            By how much.
        """

    scale.__module__ = "wsne_dgl"
    expected = ["an example", "the type of rows", "the default of factor", "the parameter copy", "what it returns"]
    assert faults(scale) == expected
