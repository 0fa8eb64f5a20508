"""Draws the pipelines' latest figures: python bench/chart.py OUT.png"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import peers
import pipelines
import race

SERIES = {
    peers.AUTOMATIC: ("Halide's best autoscheduler", "#0072b2"),
    peers.BY_HAND: ("Halide, scheduled by hand", "#56b4e9"),
    peers.OPENCV: ("OpenCV", "#e69f00"),
}


def main(output):
    results = race.last_results()
    for name in pipelines.PIPELINES:
        results[name] = results.get(name) or race.race(name, remembered=True, rounds=9)
    groups = {name: race.ratios(results[name]) for name in pipelines.PIPELINES}
    groups["geometric\nmean"] = race.means(results.values())

    figure, axis = plt.subplots(figsize=(12, 4.5), layout="constrained")
    for index, (peer, (label, colour)) in enumerate(SERIES.items()):
        ratios = np.array([each.get(peer, np.nan) for each in groups.values()])
        places = np.arange(len(groups)) + (index - 1) * 0.28
        bars = axis.bar(places, ratios - 1, 0.28, bottom=1, label=label, color=colour)
        axis.bar_label(bars, [f"{each:.1f}" for each in ratios], fontsize=7, padding=1)
    room = [
        results[n]["ms"]["Hisui"] / max(results[n]["limits"].values()) for n in list(groups)[:-1]
    ]
    at = np.arange(len(room))
    axis.hlines(1 / np.array(room), at - 0.42, at + 0.42, "black", ":", label="The machine's limit")
    axis.axhline(1, color="black", linewidth=0.8)
    axis.set_yscale("log", base=2)
    axis.yaxis.set_major_formatter("{x:g}")
    axis.set_xticks(range(len(groups)), groups)
    axis.set(ylabel="Time ÷ Hisui's time", ymargin=0.1, xmargin=0.01)
    axis.set_title("{}x{}: above 1, Hisui is faster".format(*pipelines.SIZE))
    axis.spines[["top", "right"]].set_visible(False)
    figure.legend(ncols=4, frameon=False, loc="outside lower center")
    figure.savefig(output, dpi=90)


if __name__ == "__main__":
    main(sys.argv[1])
