"""The report of the main study."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from surprise_cli.core.display_text import spoken
from surprise_cli.core.statistics import SIGNIFICANT
from surprise_cli.evaluation.study.results import GridResult, Panel
from surprise_cli.evaluation.verdict import Verdict
from surprise_cli.metrics.accuracy import main_accuracy
from surprise_cli.metrics.base import of_bubble
from surprise_cli.report import grid_figures as draw
from surprise_cli.report.grid_findings import findings, p_between, ranked
from surprise_cli.report.parts import Exhibit, Figure, Report, ReportTable, Section, space_names, with_interval
from surprise_cli.report.table_formats import DAGGER
from surprise_cli.report.tables import differences_table, measure_columns, named_systems

_MOST_ACROSS = 4
_MOST_VERDICTS = 8
_PUBLISHED_FLOWS = ["U0-N3", "U1-N3", "U0-FP", "U1-FP"]


def report(result: GridResult) -> Report:
    spaces = result.distances.assign(space=space_names(result.distances)).sort_values(["skew", "cv"], kind="stable")
    configs = result.summary.merge(spaces[["model", "distance", "space", "skew", "cv"]]).merge(result.boxes)
    configs = configs[configs.top_n == configs.top_n.max()]
    audit = result.panels[0].audit
    sections = [_measures(result, configs)] if len(audit.metrics) > 1 else []
    sections += [_surprise(configs), _spaces(result, spaces, configs), *_runs(result), *_statistics(result)]
    if "low_fidelity" in configs and len(configs) > 1:
        sections.append(_low_fidelity(result, configs))
    has_verdicts = len(result.panels) == 1 and result.has_verdicts and len(audit.systems) <= _MOST_VERDICTS
    verdicts = [Verdict.of(audit, name) for name in audit.systems] if has_verdicts else []
    return Report(list(findings(result)), sections, verdicts)


def _labels(panel: Panel, panels: list[Panel]) -> dict[str, object]:
    """Whatever tells this panel from the others."""
    labels: dict[str, object] = {}
    if len({each.audit.spec for each in panels}) > 1:
        labels["space"] = panel.audit.spec.label
    if len({each.top_n for each in panels}) > 1:
        labels["top"] = panel.top_n
    return labels


def _frame(panels: list[Panel], intervals: bool) -> pd.DataFrame:
    """The algorithms; with `intervals`, the yardsticks too."""
    rows = [
        (_labels(panel, panels) | {"algorithm": name}, measured)
        for panel in panels
        for name, measured in (named_systems(panel.audit) if intervals else panel.audit.systems).items()
    ]
    labels = pd.DataFrame(labels for labels, _ in rows)
    return labels.assign(**measure_columns([measured for _, measured in rows], intervals))


def _paper_table(panels: list[Panel]) -> ReportTable:
    bold, marked = set(), set()
    top = 0
    for panel in panels:
        audit = panel.audit
        rows = {name: top + n for n, name in enumerate(audit.systems)}
        top += len(rows)
        for metric in audit.metrics:
            measure = metric.column
            means = ranked(audit, measure, metric.higher_is_better)
            for name in means.index if len(means) > 1 else ():
                if means[name] == means.iloc[0]:
                    bold.add((rows[name], spoken(measure)))
                elif p_between(audit, measure, means.index[0], name) < SIGNIFICANT:
                    marked.add((rows[name], spoken(measure)))
    caption = (
        "Means over users; each column of users holds for the figures to its right. In bold is the best, which for "
        f"depth, homogeneity and popularity is the lowest. {DAGGER} is significantly worse than that, by paired "
        "t-tests with Holm's correction."
    )
    return ReportTable(
        "results", caption, _frame(panels, intervals=False), bold=frozenset(bold), marked=frozenset(marked)
    )


def _measures(result: GridResult, configs: pd.DataFrame) -> Section:
    exhibits: list[Exhibit] = [
        _paper_table(result.panels),
        ReportTable(
            "metrics", "The same with 95% intervals, beside the yardsticks.", _frame(result.panels, intervals=True)
        ),
    ]
    metrics = result.panels[0].audit.metrics
    *bubble, _ = of_bubble(metrics)
    accuracy = main_accuracy(metrics)
    pairs = {"accuracy": ("mean", accuracy.column)} if accuracy else {}
    if bubble and accuracy:
        pairs["depth"] = bubble[0].column, accuracy.column
    if len(bubble) > 1:
        pairs["bubbles"] = bubble[0].column, bubble[-1].column
    for name, (across, up) in pairs.items():
        caption = f"{spoken(up).capitalize()} against {draw.axis_name(across)}, with 95% intervals."
        exhibits.append(Figure(name, caption, partial(draw.in_each_space, configs, across, up)))
    notes = [f"{spoken(metric.column).capitalize()}. {metric.how_to_read}" for metric in bubble if metric.how_to_read]
    return Section("Accuracy and other metrics" if accuracy else "The measures", "", exhibits, notes)


def _surprise(configs: pd.DataFrame) -> Section:
    caption = f"Mean normalised surprise with 95% intervals, under {configs.limits.iloc[0]} limits, by rising skew."
    exhibits: list[Exhibit] = [
        ReportTable("means", caption, _means(configs), "Table 8"),
        Figure(
            "boxes",
            "Users' scores. A notch is the 95% interval of the median.",
            partial(draw.boxes, configs),
            "Figure 13",
        ),
    ]
    return Section(
        "Normalised surprise",
        "A space is a model, which makes items into vectors, and a distance between them.",
        exhibits,
    )


def _means(configs: pd.DataFrame) -> pd.DataFrame:
    """A column for each algorithm, where so many fit across a page and all have the same users."""
    rows = configs.assign(mean=with_interval(configs["mean"], configs.ci_low, configs.ci_high))
    rows = rows.sort_values(["skew", "cv"], kind="stable")[["space", "skew", "cv", "users", "algorithm", "mean"]]
    if rows.algorithm.nunique() > _MOST_ACROSS or (rows.groupby("space").users.nunique() > 1).any():
        return rows
    across = rows.pivot(index="space", columns="algorithm", values="mean")[configs.algorithm.unique()]
    return rows.drop_duplicates("space").iloc[:, :4].merge(across, on="space")


def _spaces(result: GridResult, spaces: pd.DataFrame, configs: pd.DataFrame) -> Section:
    histograms = partial(draw.histograms, spaces, result.histograms)
    exhibits: list[Exhibit] = [
        ReportTable(
            "spaces",
            "The rank correlation between an item's surprise and its popularity, for a typical user.",
            spaces[["space", "popularity_correlation"]].rename(columns=spoken),
        ),
        Figure("distances", "Distances between all pairs of items.", histograms, "Figure 11"),
    ]
    if len(spaces) > 2:
        plot = partial(draw.against, configs, "skew", "skew of the space's distances")
        exhibits.append(Figure("skew", "Skew against surprise. Each column of points is a space.", plot))
    if len(result.agreement):
        caption = "Kendall's tau between the orders in which two spaces put the algorithms."
        exhibits.append(ReportTable("agreement", caption, result.agreement))
    return Section(
        "The spaces", "Where most pairs are far apart (negative skew), almost any item is surprising.", exhibits
    )


def _runs(result: GridResult) -> Iterator[Section]:
    if len(result.runs):
        labels = pd.DataFrame(
            _labels(panel, result.panels) | {"algorithm": title, "config": config}
            for panel in result.panels
            for title, config in panel.configs.items()
        )
        spreads = labels.merge(result.summary.filter(regex=r"^config$|_(seed|fold)_sd$")).drop(columns="config")
        spreads = spreads.rename(columns=lambda name: spoken(name.replace("mean_", "normalised_surprise_")))
        table = ReportTable("spread", "The standard deviation of each mean, over seeds and over folds.", spreads)
        text = "Intervals and tests take the user as the unit, so they leave this spread out. runs.csv has every run."
        yield Section("Seeds and folds", text, [table])
    if len(result.tuning):
        chosen = result.tuning[result.tuning.chosen].drop(columns=["config", "chosen"]).drop_duplicates()
        table = ReportTable(
            "tuned",
            "What was chosen, and its value on the validation part.",
            chosen.rename(columns={"tried": "chosen"}),
        )
        yield Section(
            "Tuning", "Parameters were chosen within the training part. tuning.csv has all that was tried.", [table]
        )


def _statistics(result: GridResult) -> Iterator[Section]:
    exhibits: list[Exhibit] = []
    if len(result.contrasts):
        caption = "Each b is the contrast's interaction with the other factor; r is its size."
        exhibits.append(ReportTable("contrasts", caption, result.contrasts, "Table 9"))
        plot = partial(draw.interactions, result.interactions)
        exhibits.append(Figure("interactions", "The means behind each contrast.", plot, "Figures 16 and 17"))
    if len(result.anova):
        exhibits.append(
            ReportTable("anova", "Repeated-measures ANOVA. p_gg has the Greenhouse-Geisser correction.", result.anova)
        )
    if len(result.tests):
        table = differences_table(result.tests)
        exhibits.append(ReportTable("comparisons", f"Configs that differ in one thing. {table.caption}", table.frame))
    if exhibits:
        yield Section(
            "Statistics", "Every test is paired by user. With many users, read the sizes before the p-values.", exhibits
        )


def _low_fidelity(result: GridResult, configs: pd.DataFrame) -> Section:
    exhibits: list[Exhibit] = []
    flows = result.flows.merge(configs[["config", "code", "space", "algorithm"]])
    if len(flows):
        published = flows[flows.code.isin(_PUBLISHED_FLOWS)]
        is_whole = published.code.nunique() == len(_PUBLISHED_FLOWS)
        flows = published if is_whole else flows[flows.config.isin(flows.config.unique()[:4])]
        caption = "Listed items, from their segment of the recommender's distances or scores to the context's."
        plot = partial(draw.flows, flows.assign(title=flows.algorithm + " in " + flows.space))
        exhibits.append(Figure("flows", caption, plot, "Figure 18"))
    close = int(((configs.low_fidelity - configs["mean"]).abs() < 0.1).sum())
    caption = f"The estimate is within 0.1 (the band) for {close} of {len(configs)} configs."
    plot = partial(draw.against, configs, "low_fidelity", "low-fidelity estimate", diagonal=True)
    exhibits.append(Figure("low-fidelity", caption, plot))
    text = (
        "A distribution is cut at its mean and two deviations either side, into segments 0 to 3. The low-fidelity "
        "estimate puts each listed item at the middle of its segment, and places their mean between the least and "
        "the greatest distance."
    )
    return Section("Where the lists come from", text, exhibits)
