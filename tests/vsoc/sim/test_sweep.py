import csv
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from harness.sweep_tasks import add_offset, camera, measure, measure_or_die_once, threshold, use

from vsoc import ChipConfig, Error, Noise, VSoC, adc, convert_and_asm, skeletons, sweep

BASE = ChipConfig(rows=16, columns=64)
GRID = {"simd_divider": [1, 2], "noise.read_noise": [0, 200]}


def test_a_grid_with_seeds(tmp_path):
    table = sweep(measure, GRID, seeds=[1, 2], base=BASE)
    assert table.columns[:5] == ("simd_divider", "noise.read_noise", "seed", "rms", "cycles")
    assert table["noise.read_noise"].tolist() == [0, 0, 200, 200] * 2
    alone = measure(replace(BASE, simd_divider=2, noise=Noise(1, read_noise=200)))
    assert (table[6]["rms"], table[6]["energy"]) == (alone["rms"], alone["stats"].energy)
    assert len(set(table["rms"][:4])) == 4
    assert repr(table).splitlines()[7].split()[:4] == ["2", "200", "1", f"{alone['rms']:.4g}"]
    table.to_csv(tmp_path / "a.csv")
    rows = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert [float(row["rms"]) for row in rows] == table["rms"].tolist()
    with ThreadPoolExecutor(2) as pool:
        assert list(sweep(measure, GRID, seeds=[1, 2], base=BASE, client=pool)) == list(table)


def test_text_in_a_csv_file_is_no_formula(tmp_path):
    texts = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t1", "\r1", " =A1", np.array("=A1")]
    plain = [-3, -0.5, np.float32(-2), -np.inf, "-1e3", "a=b"]
    row = {"=name": 0} | dict(enumerate([*texts, *plain, [np.zeros(2000, int)]]))
    sweep(lambda _: row).to_csv(tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        names, (_, *cells, nested) = csv.reader(file)
    assert names[0] == "'=name" and nested.count("0") == 2000
    assert cells == [*(f"'{each}" for each in texts), *map(str, plain)]


def test_each_thread_translates_its_own_skeleton():
    both_created = threading.Barrier(2)

    def task(config):
        skeleton = skeletons.SimpleImgRead(VSoC(config=config))
        skeleton.reg_slot("ADC", adc.sar(bits=config.rows))
        both_created.wait(600)
        skeleton.chip.program(convert_and_asm())
        return len(skeleton.acquire_img())

    with ThreadPoolExecutor(2) as pool:
        assert sweep(task, {"rows": [4, 6]}, base=BASE, client=pool)["result"].tolist() == [4, 6]
    with ThreadPoolExecutor(1) as pool, pytest.raises(Error, match="created on this thread"):
        pool.submit(convert_and_asm).result()


def test_listed_configurations_show_what_sets_them_apart():
    configs = [BASE, replace(BASE, rows=8, noise=Noise())]
    assert list(sweep(lambda config: config.rows * 2, configs)) == [
        {"rows": 16, "noise": False, "result": 32},
        {"rows": 8, "noise": True, "result": 16},
    ]
    (row,) = sweep(lambda config: {"seed": 5, "error": 0.5}, BASE, seeds=[9])
    assert row == {"seed": 9, "result.seed": 5, "result.error": 0.5}


def test_a_row_says_what_has_run():
    def noise(config):
        return config.noise

    exact_and_noisy = [None, None, Noise(1), Noise(2)]
    for configs in {"noise": [None, Noise()]}, [BASE, replace(BASE, noise=Noise())]:
        assert sweep(noise, configs, seeds=[1, 2])["result"].tolist() == exact_and_noisy
    table = sweep(noise, {"noise": [None, Noise()], "noise.gain": [1]})
    assert table["result"].tolist() == [None, Noise(gain=1)]
    with pytest.raises(Error, match=r"would replace the values of 'noise\.seed'"):
        sweep(noise, {"noise.seed": [4, 8]}, seeds=[1])
    assert sweep(noise, seeds=[1, 2**63 + 1])["seed"].tolist() == [1, 2**63 + 1]
    (row,) = sweep(lambda config: {"energy": 5, "stats": VSoC(config=config).stats}, BASE)
    assert (row["result.energy"], row["energy"]) == (5, 0)


def test_fields_that_limit_each_other_change_together():
    table = sweep(lambda config: config.bus_words, {"bus_words": [128], "fifo_words": [128]})
    assert table["result"].tolist() == [128]


def test_a_failing_task_is_reported_and_the_others_go_on():
    with pytest.warns(RuntimeWarning, match="1 of the sweep's 2 tasks failed"):
        table = sweep(measure, {"program_words": [8, 4096]}, base=BASE)
    assert "program memory" in table[0]["error"]
    assert (table.columns[-1], table[1]["error"], table[1]["rms"]) == ("error", None, 0)
    assert np.isnan(table["cycles"][0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"configs": {"colums": [1]}}, "no field 'colums'\nhint: did you mean 'columns'"),
        ({"configs": {"rows": 5}}, "must be a list or a range, not 5"),
        ({"configs": {"rows": [5, 0]}}, "rows must be between"),
        ({"configs": []}, "must not be empty"),
        ({"configs": [None]}, "must hold ChipConfigs"),
        ({"configs": [BASE], "base": BASE}, "`base` is for a dictionary"),
        ({"seeds": [1, -1]}, "seed must be an integer"),
        ({"client": "cluster"}, "must be a Dask client or an executor"),
    ],
)
def test_mistakes_are_found_before_any_task_runs(arguments, message):
    with pytest.raises(Error, match=message):
        sweep(lambda config: pytest.fail("it ran"), **arguments)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")
def test_a_cluster_gives_the_same_table_though_a_worker_dies(tmp_path):
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        task = partial(measure_or_die_once, tmp_path / "died")
        table = sweep(task, GRID, seeds=range(4), base=BASE, client=client)
        program = convert_and_asm(camera(BASE, add_offset, threshold))
        frames = sweep(lambda a: use(program, a)[0], BASE, seeds=[1, 2], client=client)
    assert (tmp_path / "died").exists()
    assert list(table) == list(sweep(measure, GRID, seeds=range(4), base=BASE))
    assert np.array_equal(frames[1]["result"], use(program, replace(BASE, noise=Noise(2)))[0])
