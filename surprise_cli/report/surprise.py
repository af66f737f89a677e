"""The report of the main study."""

import math
from collections.abc import Iterator
from functools import partial

import pandas as pd

from surprise_cli.report import surprise_figures as draw
from surprise_cli.report.parts import Figure, Folder, Report, Section, Table, space_names, with_interval

_MOST_ACROSS = 4
_PUBLISHED_FLOWS = ["U0-N3", "U1-N3", "U0-FP", "U1-FP"]


def report(tables: Folder) -> Report:
    spaces = tables["distances"]
    spaces = spaces.assign(space=space_names(spaces)).sort_values(["skew", "cv"], kind="stable")
    configs = tables["summary"].merge(spaces[["model", "distance", "space", "skew", "cv"]]).merge(tables["boxes"])
    return Report(list(_findings(configs)), list(_sections(tables, spaces, configs)))


def _findings(configs: pd.DataFrame) -> Iterator[str]:
    def described(row: pd.Series) -> str:
        return f"{row['mean']:.3f} ({row.algorithm} in {row.space})"

    lowest, highest = configs.loc[configs["mean"].idxmin()], configs.loc[configs["mean"].idxmax()]
    scale = "On this scale 0 is the least surprise that the catalogue could offer a user, and 1 is the most."
    if len(configs) == 1:
        yield f"Mean normalised surprise is {described(lowest)}. {scale}"
    else:
        yield f"Mean normalised surprise runs from {described(lowest)} to {described(highest)}. {scale}"
    if configs.users.nunique() > 1:
        yield "The configs cover different users, so compare them by the paired tests, not by their means."
    elif configs.algorithm.nunique() > 1:
        deepest = configs.loc[configs.groupby("space")["mean"].idxmin()].algorithm.value_counts()
        where = f" in {deepest.iloc[0]} of the {deepest.sum()} spaces" if deepest.sum() > 1 else ""
        yield f"The deepest bubble is that of {deepest.index[0]}: it has the lowest mean{where}."
    if configs.space.nunique() > 1:
        spread = configs.groupby("algorithm")["mean"].agg(lambda means: means.max() - means.min())
        yield (
            f"The choice of space alone moves {spread.idxmax()} by "
            f"{spread.max():.3f}, so compare numbers within one space."
        )
    if "normalised_low" in configs:
        width, moved = (
            (configs.normalised_high - configs.normalised_low).max(),
            (configs["mean"] - configs.normalised_greedy).abs().max(),
        )
        yield (
            f"Limits are {configs.limits[0]}: each mean is proven to be within "
            f"{math.ceil(1000 * width) / 1000:.3f} of its value under the true limits. "
            f"Greedy limits would move a mean by up to {moved:.3f}."
        )
    else:
        yield (
            "Limits are greedy, as in Lima (2019). The greedy minimum can be far too high; `limits: tight` corrects it."
        )


def _means(configs: pd.DataFrame) -> pd.DataFrame:
    """A column for each algorithm, where so many fit across a page."""
    rows = configs.assign(mean=with_interval(configs["mean"], configs.ci_low, configs.ci_high))
    rows = rows.sort_values(["skew", "cv"], kind="stable")[["space", "skew", "cv", "algorithm", "mean"]]
    if rows.algorithm.nunique() > _MOST_ACROSS:
        return rows
    across = rows.pivot(index="space", columns="algorithm", values="mean")[configs.algorithm.unique()]
    return rows.drop_duplicates("space").iloc[:, :3].merge(across, on="space")


def _sections(tables: Folder, spaces: pd.DataFrame, configs: pd.DataFrame) -> Iterator[Section]:
    caption = (
        f"Mean normalised surprise with 95% intervals, under {configs.limits[0]} limits, by rising skew (Table 8)."
    )
    yield Section(
        "Normalised surprise",
        "A space is a model, which makes items into vectors, and a distance between them.",
        [
            Table("means", caption, _means(configs)),
            Figure(
                "boxes",
                "Users' scores. A notch is the 95% interval of the median (Figure 13).",
                partial(draw.boxes, configs),
            ),
        ],
    )
    summary = tables["summary"]
    known = summary.loc[:, :"surprise"].columns.union(
        ["normalised_low", "normalised_high", "normalised_greedy", "exact", "low_fidelity"]
    )
    if metrics := [name for name in summary if name not in known]:
        exhibits: list[Table | Figure] = [
            Table("metrics", "Means over users.", configs[["space", "algorithm", "mean", *metrics]])
        ]
        for name in [name for name in ("ndcg", "recall") if name in metrics][:1]:
            exhibits.append(
                Figure("accuracy", "Accuracy against surprise.", partial(draw.against, configs, name, name))
            )
        yield Section(
            "Accuracy and other metrics",
            "`mean` is normalised surprise. For zhang and kaminskas_npmi, lower is more surprising.",
            exhibits,
        )
    exhibits = [
        Figure(
            "distances",
            "Distances between all pairs of items (Figure 11).",
            partial(draw.histograms, spaces, tables["histograms"]),
        )
    ]
    if len(spaces) > 2:
        exhibits.append(
            Figure(
                "skew",
                "Skew against surprise.",
                partial(draw.against, configs, "skew", "skew of the space's distances"),
            )
        )
    yield Section(
        "The spaces", "Where most pairs are far apart (negative skew), almost any item is surprising.", exhibits
    )
    yield from _statistics(tables)
    if len(configs) > 1:
        yield _segments(tables, configs)


def _statistics(tables: Folder) -> Iterator[Section]:
    exhibits: list[Table | Figure] = []
    if "contrasts" in tables:
        exhibits.append(
            Table(
                "contrasts",
                "Each b is the contrast's interaction with the other factor; r is its size (Table 9).",
                tables["contrasts"],
            )
        )
        exhibits.append(
            Figure(
                "interactions",
                "The means behind each contrast (Figures 16 and 17).",
                partial(draw.interactions, tables["interactions"]),
            )
        )
    if "anova" in tables:
        exhibits.append(
            Table("anova", "Repeated-measures ANOVA. p_gg has the Greenhouse-Geisser correction.", tables["anova"])
        )
    if "comparisons" in tables:
        exhibits.append(
            Table(
                "comparisons",
                "Paired t-tests of configs that differ in one thing, with Holm's correction.",
                tables["comparisons"],
            )
        )
    if exhibits:
        yield Section(
            "Statistics", "Every test is paired by user. With many users, read the sizes before the p-values.", exhibits
        )


def _segments(tables: Folder, configs: pd.DataFrame) -> Section:
    close = int(((configs.low_fidelity - configs["mean"]).abs() < 0.1).sum())
    plot = partial(draw.against, configs, "low_fidelity", "low-fidelity estimate", diagonal=True)
    exhibits: list[Table | Figure] = [
        Figure("low-fidelity", f"The estimate is within 0.1 (the band) for {close} of {len(configs)} configs.", plot)
    ]
    if "flows" in tables:
        flows = tables["flows"].merge(configs[["config", "code", "space", "algorithm"]])
        published = flows[flows.code.isin(_PUBLISHED_FLOWS)]
        flows = (
            published
            if published.code.nunique() == len(_PUBLISHED_FLOWS)
            else flows[flows.config.isin(flows.config.unique()[:4])]
        )
        caption = (
            "Listed items, from their segment of the recommender's distances or scores to the evaluator's (Figure 18)."
        )
        exhibits.insert(
            0, Figure("flows", caption, partial(draw.flows, flows.assign(title=flows.algorithm + " in " + flows.space)))
        )
    text = (
        "A distribution is cut at its mean and two deviations either side, "
        "into segments 0 to 3. The low-fidelity estimate "
        "puts each listed item at the middle of its segment, and places their "
        "mean between the least and the greatest distance."
    )
    return Section("Where the lists come from", text, exhibits)
