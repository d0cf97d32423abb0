from pathlib import Path

from numba.core import caching

import wsne_dgl
from wsne_dgl.utils.jit import kernel


def double(value):
    return 2 * value


def test_a_kernel_runs_where_no_folder_can_hold_its_cache(monkeypatch):
    def refuse(locator):
        raise PermissionError

    assert kernel()(double).stats.cache_path is not None
    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    uncached = kernel()(double)
    assert uncached.stats.cache_path is None and uncached(21) == 42


def test_no_module_asks_numba_for_a_cache_itself():
    package = Path(wsne_dgl.__file__).parent
    sources = [*package.rglob("*.py"), *(package / "samplers").glob("*.py")]
    assert {path.name for path in sources if "cache=True" in path.read_text(encoding="utf-8")} == {"jit.py"}
