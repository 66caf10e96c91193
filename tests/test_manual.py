"""The manual's commands, as they are written."""

import functools
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from sevir_tf import episodes, evaluate, load, predict, train
from sevir_tf.cli.commands import demo
from tests.commands import TINY, sevir_tf
from tests.released.inputs import STORED

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BRIEF = TINY | {"max_steps": 2, "meta_batch_size": 1}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.slow
def test_the_tutorial_runs(storms, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    # A later flag wins. The source is a local folder, so the real bucket is never asked.
    smaller = {"fetch": {"source": storms, "num_events": 3}, "train": BRIEF}
    page, event = ROOT / "docs/tutorial.md", ""
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        if line.startswith("EVENT="):
            event = subprocess.check_output(f"{line}; printf $EVENT", shell=True, text=True)
        else:
            _, command, *words = shlex.split(line.replace("$EVENT", event))
            assert sevir_tf(command, *words, **smaller.get(command, {})) == 0, line
    assert all(Path(name).is_file() for name in ("scores.html", "storm.nc"))
    (script,) = blocks(page, "python")
    exec(script, {})
    assert capsys.readouterr().out.endswith("(2, 384, 384, 1)\n")


@pytest.mark.slow
def test_the_page_on_todays_weather_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs/live.md"
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        if line == "sevir-tf demo":  # It has a test of its own.
            shutil.copytree(STORED / "recommended", "models/demo/run")
        elif line.startswith("sevir-tf "):
            assert sevir_tf(*shlex.split(line)[1:], **({"xla": False} if "--model" in line else {})) == 0, line
        else:
            subprocess.run(line, shell=True, check=True)
    assert Path("outage.gif").is_file()
    assert len(list(Path("maps").glob("radar_20190531T203[05]Z.nc"))) == 2
    monkeypatch.setattr("sevir_tf.predict", functools.partial(predict, xla=False))
    names = {}
    exec(*blocks(page, "python"), names)
    assert names["radar"].minutes_since_radar == 5
    assert (names["satellite_only"].source == 2).all()


@pytest.mark.slow
def test_the_python_and_serving_pages_run(storms, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sevir_tf.simulate", lambda *_, **__: storms)
    monkeypatch.setattr("sevir_tf.train", lambda **flags: train(**flags | BRIEF))
    monkeypatch.setattr("sevir_tf.evaluate", functools.partial(evaluate, num_test=1, report=False))
    names = {}
    exec("\n".join(blocks(ROOT / "docs/python.md", "python")), names)
    assert names["result"].scores.mean_csi["extrapolation"] > 0

    episode = next(episodes(storms, n_support=2, n_query=1).as_numpy_iterator())
    exec(*blocks(ROOT / "docs/serving.md", "python"), {"episode": episode})
    request, served = json.loads(Path("request.json").read_text()), tf.saved_model.load("served/1")
    rows = {name: tf.constant([values]) for name, values in request["instances"][0].items()}
    expected = names["model"].adapt(episode["support"]).predict(episode["query"])
    np.testing.assert_allclose(served.signatures[request["signature_name"]](**rows)["vil"], [expected], atol=0.01)


@pytest.mark.slow
def test_a_shortened_demo_learns_to_beat_extrapolation(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "EVENTS", 12)
    monkeypatch.setattr(demo, "SMALL", demo.SMALL | {"max_steps": 80})
    assert sevir_tf("demo", logdir=tmp_path) == 0
    scores = pd.read_csv(tmp_path / "scores.csv", index_col="system")
    assert scores.csi74["adapted"] > scores.csi74["extrapolation"]
    assert set(scores.data) == {"simulated"}

    episode = next(iter(episodes(tmp_path / "storms", n_support=2, n_query=2)))
    inputs = {f"support_{name}": images for name, images in episode["support"].items()} | episode["query"]
    del inputs["vil"]
    exported = tf.saved_model.load(tmp_path / "saved_model")
    expected = load(tmp_path / "run").adapt(episode["support"]).predict(episode["query"])
    np.testing.assert_allclose(exported.signatures["adapt_and_predict"](**inputs)["vil"], expected, atol=0.01)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_to_a_file_leads_to_one(page):
    for target in re.findall(r"\]\((?!https?:)([\w./]+)[)#]", page.read_text()):
        assert (page.parent / target).exists(), target
