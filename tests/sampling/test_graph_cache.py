from itertools import count
from types import SimpleNamespace

from ppl_models.sampling import graph_cache


def test_a_graph_is_made_once_for_each_key_and_again_if_its_file_is_damaged(tmp_path, monkeypatch):
    elsewhere = SimpleNamespace(config=SimpleNamespace(base_compiledir=tmp_path), __version__="0")
    graph_cache._version()
    monkeypatch.setattr(graph_cache, "pytensor", elsewhere)
    make = count().__next__
    assert [graph_cache.kept_on_disk((key,), make) for key in "aaba"] == [0, 0, 1, 0]
    for file in tmp_path.rglob("*.pickle"):
        file.write_bytes(file.read_bytes()[:-2])
    assert [graph_cache.kept_on_disk(("a",), make) for _ in range(2)] == [2, 2]
