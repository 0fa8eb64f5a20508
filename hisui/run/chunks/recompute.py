"""A Dask array whose chunks are computed a second time, so that none is held between two passes.

`dask.graph_manipulation.bind` is meant for this, but does not rename the inputs of `Task` objects.
A slice or a rechunk then still reads the chunks of the first pass, which keeps them all in memory.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import dask.array as da
from dask._task_spec import Alias, DataNode, Task, TaskRef, convert_legacy_graph
from dask.core import flatten
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer


def recomputed_after(array: Any, earlier: Sequence[Delayed], token: str) -> Any:
    """Return the same array from new tasks, none of which starts before `earlier` is computed."""
    keys = list(flatten(array.__dask_keys__()))
    graph = array.dask
    nodes = convert_legacy_graph(dict(graph))
    renamed = {key: _renamed(key, token) for key in nodes if _can_repeat(nodes[key], nodes)}

    def repeated(key: Any) -> Any:
        node = nodes[key]
        if inputs := {each: renamed[each] for each in node.dependencies if each in renamed}:
            return node.substitute(inputs, key=renamed[key])
        return Task(renamed[key], _first, node, *(TaskRef(each.key) for each in earlier))

    below = HighLevelGraph.merge(array.dask, *(each.dask for each in earlier))
    layers, dependencies = dict(below.layers), dict(below.dependencies)
    originals = {name for each in (array, *earlier) for name in each.__dask_layers__()}
    for name, layer in graph.layers.items():
        tasks = {renamed[key]: repeated(key) for key in layer if key in renamed}
        layers[_renamed(name, token)] = MaterializedLayer(tasks, annotations=layer.annotations)
        needed = {_renamed(each, token) for each in graph.dependencies[name]}
        dependencies[_renamed(name, token)] = originals | needed
    name = _renamed(f"again-{array.name}", token)
    layers[name] = {
        (name, *key[1:]): Alias((name, *key[1:]), renamed.get(key, key)) for key in keys
    }
    dependencies[name] = originals | {_renamed(each, token) for each in graph.layers}
    return da.Array(HighLevelGraph(layers, dependencies), name, array.chunks, meta=array._meta)


def _can_repeat(node: Any, nodes: dict[Any, Any]) -> bool:
    """Tell whether a task can be given a second key.

    Data is in memory anyway, and a cluster's shuffle finds its tasks by the key of its barrier.
    """
    inputs = (nodes[key] for key in node.dependencies if key in nodes)
    return not isinstance(node, DataNode) and not any(e.block_fusion for e in (node, *inputs))


def _renamed(key: Any, token: str) -> Any:
    return (_renamed(key[0], token), *key[1:]) if isinstance(key, tuple) else f"{key}-{token}"


def _first(value: Any, *_waited_for: Any) -> Any:
    return value
