"""Times pipelines against the peers that won last time: python bench/race.py [NAME...]"""

import argparse
import json
import math
import statistics

import limits
import peers
import pipelines
from workloads import KEPT, Workload, medians

PEERS = (peers.AUTOMATIC, peers.INTERLEAVED, peers.BY_HAND, peers.OPENCV)
HEAD = ("Pipeline", "Limit", "Limit, ms", "Hisui, ms", "Hisui ÷ limit", *PEERS, "Autoscheduler")
RESULTS = KEPT / "pipelines.json"


def race(name, *, remembered, rounds):
    """The figures of one pipeline, with times in ms. They are also kept for the chart."""
    workload = Workload(name)
    calls, winners = peers.best(workload, remembered=remembered)
    result = {
        "ms": medians({"Hisui": workload.hisui(), **calls}, rounds, seconds=0.04),
        "winners": winners,
        "limits": {
            "memory": limits.by_memory(workload.inputs, workload.output()),
            "arithmetic": limits.by_arithmetic(name, math.prod(workload.size)),
        },
    }
    RESULTS.write_text(json.dumps(last_results() | {name: result}, indent=1))
    return result


def last_results():
    return json.loads(RESULTS.read_text()) if RESULTS.exists() else {}


def ratios(result):
    """A grey image has one layout. The better layout is the better one in this very race."""
    times = {peers.INTERLEAVED: result["ms"].get(peers.AUTOMATIC)} | result["ms"]
    if peers.AUTOMATIC in times:
        times[peers.AUTOMATIC] = min(times[peers.AUTOMATIC], times[peers.INTERLEAVED])
    return {peer: times[peer] / times["Hisui"] for peer in PEERS if times.get(peer)}


def _cells(by_peer):
    return [f"{by_peer[peer]:.2f}" if peer in by_peer else "" for peer in PEERS]


def row(name, result):
    (kind, limit), ours = max(result["limits"].items(), key=lambda x: x[1]), result["ms"]["Hisui"]
    figures = f"{limit:.2f}", f"{ours:.2f}", f"{ours / limit:.1f}"
    winner = result["winners"].get(peers.AUTOMATIC, "").partition(" by ")[2].partition("(")[0]
    return [name, kind, *figures, *_cells(ratios(result)), winner]


def means(results):
    every = [ratios(result) for result in results]
    columns = {peer: [each[peer] for each in every if peer in each] for peer in PEERS}
    return {peer: statistics.geometric_mean(each) for peer, each in columns.items() if each}


def mean_rows(results):
    others = [each for name, each in results.items() if name not in pipelines.REDUCTIONS]
    groups = {"geometric mean": results.values(), "without the reductions": others}
    return [[label, *[""] * 4, *_cells(means(group)), ""] for label, group in groups.items()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=pipelines.PIPELINES, metavar="NAME")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--choose", action="store_true", help="race all of each peer's variants")
    parser.add_argument("--prepare", action="store_true", help="only compile and check Hisui")
    options, results = parser.parse_args(), {}
    if unknown := set(options.names) - set(pipelines.PIPELINES):
        parser.error(f"no pipeline {min(unknown)}; there are {', '.join(pipelines.PIPELINES)}")
    if options.prepare:
        for name in options.names:
            Workload(name).hisui()
        return

    def show(label, *cells):
        print(
            f"{label:23}", *(c.rjust(max(len(h), 10)) for c, h in zip(cells, HEAD[1:], strict=True))
        )

    show(*HEAD)
    for name in options.names:
        results[name] = race(name, remembered=not options.choose, rounds=options.rounds)
        show(*row(name, results[name]))
    for each in mean_rows(results) if len(results) > 1 else []:
        show(*each)


if __name__ == "__main__":
    main()
