import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from surprise_cli.core.components import as_config
from surprise_cli.experiment.config import FAMILIES
from surprise_cli.experiment.loading import load_config
from surprise_cli.experiment.shipped import shipped_configs

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


def test_the_thesis_has_56_configs_that_need_17_sets_of_lists_and_16_matrices():
    config = load_config("thesis")
    assert len({cell.code for cell in config.cells}) == 56
    assert (len({cell.algorithm.resolved(cell.spec) for cell in config.cells}), len(config.specs())) == (
        17,
        16,
    )


@pytest.mark.parametrize("name", shipped_configs())
def test_shipped_configs_fit_the_schema_and_survive_the_manifest(name, cli):
    schema, config = json.loads(cli("schema").stdout), load_config(name)
    jsonschema.validate(yaml.safe_load(cli("configs", name).stdout), schema)
    Path("again.yaml").write_text(json.dumps(as_config(config)))
    assert load_config("again.yaml") == config


@pytest.mark.parametrize(
    "wrong", [{"modle": "ratings"}, {"model": "rating"}, {"algorithm": [{"name": "knn", "k": 3}]}, {"top_n": 0}]
)
def test_the_schema_refuses_mistakes(wrong, cli):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"dataset": "demo"} | wrong, json.loads(cli("schema").stdout))


def test_every_component_is_documented_and_listed(cli):
    listing = cli("components").stdout
    assert all(
        member.__doc__ and f"  {name} " in listing for family in FAMILIES for name, member in family.members.items()
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modle: ratings", "unknown key 'modle'. Did you mean 'model'?"),
        ("distance: [cosine, jacard]", "distance: unknown distance 'jacard'. Did you mean 'jaccard'?"),
        ("algorithm: {name: knn, neighbors: 5}", "algorithm: unknown key 'neighbors'. Did you mean 'neighbours'?"),
        ("algorithm: {neighbours: 5}", "needs a 'name'"),
        ("algorithm: nowhere:Thing", "cannot load 'nowhere:Thing'"),
        ("model: V\ndistance: 2", "distance 'jaccard' needs vectors with no negative values"),
        ("distance: jaccard\nalgorithm: N1", "algorithm 'knn-svd' works on model 'svd'"),
        ("model: []", "model: the list is empty"),
        ("users: some", "users: 'some' is not valid. Expected 'all' or 'auto'"),
        ("users: yes", "not a yes or no"),
        ("top_n: 1000000000", "less than or equal to 10000"),
        ("memory: 2", "Give a unit"),
        ("name: ../outside", "cannot name a folder"),
        ("metrics: [recall]", "Add `split: random`"),
        ("seed: 1\nseed: 2", "line 3: the key 'seed' is given twice"),
        ("model: [ratings", "not valid YAML"),
        ("model: !!python/object/apply:os.getcwd []", "not valid YAML"),
        (BOMB, "with its aliases"),
        ("model: &a [*a]", "with its aliases"),
        ("model: " + "[" * 500 + "]" * 500, "nests over"),
    ],
)
def test_a_bad_config_names_the_file_the_key_and_the_remedy(cli, text, message):
    Path("bad.yaml").write_text(f"dataset: demo\n{text}\n")
    error = cli("run", "bad.yaml", status=2).stderr
    assert error.startswith("Error: bad.yaml: ") and message in error and error.count("\n") == 1
    assert not Path("results").exists()


def test_missing_things_are_named(cli):
    assert "Did you mean 'thesis'?" in cli("run", "tesis", status=2).stderr
    assert "Did you mean 'ml-1m'?" in cli("run", "demo", "--set", "dataset=ml1m", status=2).stderr
    assert "absent.csv does not exist" in cli("run", "demo", "--set", "dataset={ratings: absent.csv}", status=1).stderr


def test_overrides_reach_inside_and_their_paths_start_where_you_are():
    config = load_config("single", ["algorithm.model=topics", "dataset.items=mine.csv", "model=[U, V]", "distance=0"])
    assert (config.algorithm[0].neighbours, config.algorithm[0].model.name, config.dataset.name) == (
        20,
        "topics",
        "ml-100k",
    )
    assert config.dataset.items == Path.cwd() / "mine.csv"
    assert [cell.spec.code for cell in config.cells] == ["U0", "V0"]


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from surprise_cli.cli import main; main(['score', '-h'], "
        "standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120).splitlines()[-1].split()
    assert not {"numpy", "pandas", "pydantic", "numba"} & set(loaded)


def test_a_missing_extra_names_its_install_command(cli, files, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "-m pip install torch" in cli("run", "study.yaml", "--set", "algorithm=mult-vae", status=1).stderr
