"""The manual's commands and examples, as they are written."""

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

import sevir_tf as package
from sevir_tf.cli.commands import COMMANDS, demo
from sevir_tf.cli.flags import parse_flags
from sevir_tf.sweeps import running
from tests.commands import TINY, sevir_tf
from tests.released.inputs import STORED

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)

BRIEF = TINY | {"max_steps": 2, "meta_batch_size": 1}
SMALLER = {
    "train": BRIEF,
    "pretrain": {"width": 2, "crop": 32, "batch_size": 4, "max_steps": 1, "precision": "float32", "xla": False},
    "evaluate": {"xla": False},
    "predict": {"xla": False},
}
"""The flags that follow a command of the manual, and so win over its own."""
TOO_LONG = ("--num_events 250", "--event S110245", "--sevir_data my_region", "--encoder", "$SLURM_ARRAY_TASK_ID")
"""Commands with these words need hours of training, weeks of data or a cluster, and are only parsed."""
MEASUREMENTS = ("results.md", "speed.md")
"""So are the commands of these pages."""


def blocks(page):
    """Return the language and the text of each block of code."""
    return FENCE.findall(page.read_text())


def prose(page):
    return FENCE.sub("", page.read_text())


def quoted(page):
    """Return all that the sentences and tables have in backticks."""
    return " ".join(re.findall(r"`[^`]*`", prose(page)))


def lines_of(script):
    """Return the commands of a shell script, without its comments."""
    lines = (line.partition("#")[0].strip() for line in script.replace("\\\n", "").splitlines())
    return [" ".join(line.split()) for line in lines if line]


def links(page):
    """Return the file and the heading of each link within the repository."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / name).resolve() if name else page, heading) for name, heading in found]


def parse(line):
    """Check a command against what it calls, and fail for a program that has no such check."""
    match shlex.split(line.replace("$SLURM_ARRAY_TASK_ID", "0")):
        case ["sevir-tf", command, *flags]:
            parse_flags(COMMANDS[command], flags)
        case ["sbatch", script, *flags]:
            assert 'sevir-tf train "$@"' in (ROOT / script).read_text()
            parse_flags(COMMANDS["train"], flags)
        case ["make", target, *_]:
            assert f"\n{target}:" in (ROOT / "Makefile").read_text(), line
        case ["pip", "install", wanted]:
            for extra in re.fullmatch(r"\.\[(.+)\]", wanted)[1].split(","):
                assert f'"{extra}": [' in (ROOT / "setup.py").read_text(), line
        case ["python", "-m", module, *words] if module.startswith("benchmarks"):
            source = ROOT / ("benchmarks/__main__.py" if module == "benchmarks" else module.replace(".", "/") + ".py")
            assert all(f'"{word}"' in source.read_text() for word in words if word.startswith("--")), line
        case ["curl", "--data-binary", "@request.json", _] | ["rm", _]:
            pass  # The walk through the manual checks the request, and removes the files.
        case _:
            pytest.fail(f"No test runs or parses this command: {line}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_block_is_of_a_kind_that_is_tested_and_its_commands_parse(page):
    assert not re.search(r"```|~~~|\n\n {4}", prose(page)), "A block must be fenced, and start its line."
    for language, text in blocks(page):
        assert language in ("sh", "python", "yaml")
        if language == "sh":
            for line in lines_of(text):
                parse(line)


@pytest.mark.parametrize("page", [page for page in PAGES if page.name not in MEASUREMENTS], ids=lambda page: page.name)
def test_every_flag_in_the_text_exists(page):
    known = {"help", "config"}.union(*(command.options.model_fields for command in COMMANDS.values()))
    assert set(re.findall(r"--([a-z]\w*)", quoted(page))) <= known


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_its_heading(page):
    for target, heading in links(page):
        assert target.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], target


def test_the_python_reference_has_every_public_name():
    code = quoted(ROOT / "docs/python.md")
    assert {*package.__all__, *package.networks.__all__} <= set(re.findall(r"\w+", code))


def run_command(line, storms):
    """Run a line of the manual at a tiny size, unless it can only be parsed."""
    if line.startswith("rm "):
        subprocess.run(line, shell=True, check=True)
    elif line == "sevir-tf demo":  # It has a test of its own.
        shutil.copytree(STORED / "recommended", "models/demo/run")
    elif line.startswith("sevir-tf ") and not any(words in line for words in TOO_LONG):
        if "S834603" in line:
            line = line.replace("S834603", pd.read_csv("events.csv").query("split == 'test'").id.iloc[0])
        if "--set" in line:
            line += " xla=false first_order=true meta_batch_size=1"
        _, command, *words = shlex.split(line)
        # The source is a local folder, so the real bucket is never asked.
        flags = {"source": storms, "num_events": 3} if command == "fetch" else SMALLER.get(command, {})
        assert sevir_tf(command, *words, **flags) == 0, line


@pytest.mark.slow
def test_the_manual_runs_in_the_order_of_its_contents(storms, tmp_path, monkeypatch, capsys):
    contents = [target for target, _ in links(README) if target in PAGES]
    pages = [README, *reversed(dict.fromkeys(reversed(contents)))]  # The table of contents has each page's last link.
    assert sorted(pages) == PAGES
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sevir_tf.train", lambda train=package.train, **flags: train(**flags | BRIEF))
    monkeypatch.setattr("sevir_tf.predict", functools.partial(package.predict, xla=False))
    monkeypatch.setattr("sevir_tf.sweeps.workflows.run_cell", running.run_stages)  # It would start a process.
    for name, run in (("first", "recommended"), ("second", "sweep/runs/lr=0.001/seed_0")):
        shutil.copytree(STORED / run, f"models/{name}")

    names = {page.stem: {} for page in pages}
    for page in pages:
        for language, text in blocks(page):
            if language == "python":
                exec(compile(text, page, "exec"), names[page.stem])
            elif language == "yaml":
                Path("grid.yaml").write_text(text)
            elif page.name not in MEASUREMENTS:
                for line in lines_of(text):
                    run_command(line, storms)

    printed = capsys.readouterr().out
    assert "published" in printed
    assert "no reproduction" in printed
    for pattern in ("hole_*.png", "scores.html", "results_differences.csv", "outage.gif", "my_region/CATALOG.csv"):
        assert any(Path().glob(pattern)), pattern
    assert len(list(Path("maps").glob("radar_20190531T203[05]Z.nc"))) == 2
    assert names["predict"]["filled_in"].notnull().any()
    python, serving = names["python"], names["serving"]
    assert (python["radar"].source == 2).all()
    assert python["result"].scores.mean_csi["adapted"] == python["result"].scores.mean_csi["persistence"]

    expected = python["model"].adapt(serving["episode"]["support"]).predict(serving["episode"]["query"])
    np.testing.assert_allclose(serving["vil"], expected, atol=0.01)
    request = json.loads(Path("request.json").read_text())
    rows = {name: tf.constant([values]) for name, values in request["instances"][0].items()}
    answer = serving["served"].signatures[request["signature_name"]](**rows)
    np.testing.assert_allclose(answer["vil"], [expected], atol=0.01)


@pytest.mark.slow
def test_a_shortened_demo_learns_to_beat_extrapolation(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "EVENTS", 12)
    monkeypatch.setattr(demo, "SMALL", demo.SMALL | {"max_steps": 80})
    assert sevir_tf("demo", logdir=tmp_path) == 0
    scores = pd.read_csv(tmp_path / "scores.csv", index_col="system")
    assert scores.csi74["adapted"] > scores.csi74["extrapolation"]
    assert set(scores.data) == {"simulated"}

    episode = next(iter(package.episodes(tmp_path / "storms", n_support=2, n_query=2)))
    inputs = {f"support_{name}": images for name, images in episode["support"].items()} | episode["query"]
    del inputs["vil"]
    exported = tf.saved_model.load(tmp_path / "saved_model")
    expected = package.load(tmp_path / "run").adapt(episode["support"]).predict(episode["query"])
    np.testing.assert_allclose(exported.signatures["adapt_and_predict"](**inputs)["vil"], expected, atol=0.01)
