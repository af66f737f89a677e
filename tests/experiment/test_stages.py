import json
from pathlib import Path

import numpy as np
import oracles
import pandas as pd
from helpers import contents


def test_each_stage_runs_alone_and_says_what_it_built_or_reused(cli, files):
    assert "kept 60 users" in cli("preprocess", "study.yaml").stderr
    assert "built 2 distances" in cli("distances", "study.yaml").stderr
    said = cli("recommend", "study.yaml").stderr
    assert "reused 2 distances" in said and "built 3 lists" in said and not Path("results/study/users").exists()
    assert "reused 3 lists" in cli("evaluate", "study.yaml").stderr
    assert "evaluate: reused" in cli("report", "study.yaml").stderr
    assert "nothing has changed" in cli("run", "study.yaml").stderr
    cli("run", "study.yaml", "--data-dir", "elsewhere", "--results-dir", "at-once")
    assert contents("results/study") == contents("at-once/study")


def test_the_files_have_the_promised_columns(cli, files):
    cli("run", "study.yaml")
    headers = {name: text.decode().split("\n")[0] for name, text in contents("results/study").items()}
    assert headers["summary.csv"].startswith("config,code,model,distance,algorithm,users,mean,ci_low,ci_high")
    assert headers["users/ratings_cosine_knn.csv"].startswith(
        "user_id,surprise,surprise_min,surprise_max,normalised_surprise"
    )
    assert headers["lists/ratings_cosine_knn.csv"] == "user_id,item_id,rank,score"
    assert pd.read_csv("results/study/summary.csv").code.fillna("").tolist() == ["", "U1-N3", "", "U2-N3"]
    manifest = json.loads(Path("results/study/manifest.json").read_text())
    assert manifest["config"]["limits"] == {"name": "greedy"} and len(manifest["inputs"]["ratings"]["sha256"]) == 64
    assert "numpy" in manifest["versions"] and len(manifest["seconds"]) == 6


def test_a_cached_matrix_is_a_plain_array_with_its_ids(cli, files, small):
    cli("distances", "study.yaml", "--set", "distance=kullback-leibler")
    (entry,) = Path("data/cache/distances").iterdir()
    columns = small[0].pivot(index="item_id", columns="user_id", values="rating").fillna(0)
    assert np.load(entry / "item_ids.npy").tolist() == list(map(str, columns.index))
    np.testing.assert_allclose(
        np.load(entry / "matrix.npy"), oracles.matrix("kullback-leibler", columns.to_numpy()), atol=1e-5
    )


def test_changed_data_or_parameters_never_get_a_stale_result(cli, files, small):
    cli("evaluate", "study.yaml")
    before = contents("results/study")
    cli("evaluate", "study.yaml", "--set", "model.name=ratings", "--set", "model.binary=true")
    small[0].assign(rating=6 - small[0].rating).to_csv("ratings.csv", index=False)
    assert "built 2 distances" in cli("evaluate", "study.yaml").stderr
    cli("evaluate", "study.yaml", "--data-dir", "empty", "--results-dir", "fresh")
    assert before != contents("results/study") == contents("fresh/study")


def test_the_seed_fixes_the_users_and_a_smaller_sample_is_part_of_a_larger(cli, files):
    def users(count, seed):
        cli("evaluate", "study.yaml", "--set", f"users={count}", "--set", f"seed={seed}", "--set", "candidates=20")
        return pd.read_csv("results/study/users/ratings_cosine_knn.csv")

    few, more, other = users(10, 1), users(30, 1), users(10, 2)
    assert len(few.merge(more)) == 10 and set(few.user_id) != set(other.user_id)


def test_a_study_without_a_matrix_gives_the_same_results(cli, files):
    cli("evaluate", "study.yaml")
    assert (
        "beyond the memory budget"
        in cli("evaluate", "study.yaml", "--set", "memory=30KB", "--set", "name=lean", "--data-dir", "lean").stderr
    )
    assert not Path("lean/cache/distances").exists()
    pd.testing.assert_frame_equal(
        *(pd.read_csv(f"results/{name}/summary.csv") for name in ("study", "lean")), rtol=1e-5
    )


def test_a_smaller_grid_leaves_no_stale_file_and_loses_none(cli, files):
    cli("run", "study.yaml")
    Path("results/study/notes.txt").write_text("mine")
    before = contents("results/study")
    cli("preprocess", "study.yaml", "--set", "seed=5")
    assert contents("results/study") == before
    cli("run", "study.yaml", "--set", "distance=cosine", "--set", "algorithm=knn")
    after = contents("results/study")
    assert [name for name in after if name.startswith("users")] == ["users/ratings_cosine_knn.csv"]
    assert "comparisons.csv" not in after and after["notes.txt"] == b"mine"
    assert contents("results/.previous/study") == before


def test_the_cache_can_be_listed_and_cleared(cli, files):
    cli("run", "study.yaml")
    assert cli("cache", "list").stdout.count("distances/ratings_") == 2
    assert "Removed 2 entries" in cli("cache", "clear", "distances").stdout
    cli("cache", "clear")
    assert "in 0 entries" in cli("cache", "list").stdout and Path("results/study/report.html").exists()


def test_experiment_1_is_brute_force_on_its_eleven_points(cli):
    cli("run", "experiment1", "--set", "study.lengths=[4]")
    points = pd.read_csv(
        Path(json.loads(Path("results/experiment1/manifest.json").read_text())["inputs"]["vectors"]["path"])
    )
    for row in pd.read_csv("results/experiment1/summary.csv").itertuples():
        expected = oracles.brute_force(oracles.matrix(row.distance, points[["x", "y"]].to_numpy(float)), [0], 4)
        np.testing.assert_allclose((row.surprise_min, row.surprise_max), expected, rtol=1e-5)
