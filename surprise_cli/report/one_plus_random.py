"""The report on one plus random."""

import pandas as pd

from surprise_cli.evaluation.study.results import StudyResult
from surprise_cli.report.parts import Report, ReportTable, Section, distinct_names, interval_of, with_interval


def report(result: StudyResult) -> Report:
    rows = result.summary
    table = pd.DataFrame(
        {
            "algorithm": distinct_names(rows),
            "users": rows.users,
            "item surprise": interval_of(rows, "item_surprise"),
            "recall": interval_of(rows, "recall"),
            "recall, all tests": rows.recall_all_tests,
            "seconds": rows.seconds_one_plus_random,
            "surprise an item": interval_of(rows, "surprise_per_item"),
            "normalised": with_interval(rows["mean"], rows.ci_low, rows.ci_high),
            "seconds, Alg. 4": rows.seconds_proposed,
        }
    )
    findings = [
        f"{name} ranks the held-out item in its list for {row.recall:.0%} of "
        f"users; its normalised surprise is {row['mean']:.3f}."
        for name, (_, row) in zip(table.algorithm, rows.iterrows(), strict=True)
    ]
    leak = "The recommenders were fitted on all ratings, the test items included, as published. That inflates recall."
    findings.append(leak if rows.fit_on[0] == "all" else "The recommenders never saw the test items.")
    text = (
        "The first four measures are one plus random's: Algorithm 3, with one test "
        "item a user, and Algorithm 2, with all of them. "
        "The last three are Algorithm 4's. Times leave out building the vectors and the matrix."
    )
    caption = f"Means with 95% intervals, under {rows.limits[0]} limits."
    return Report(
        findings, [Section("Two ways to evaluate", text, [ReportTable("methods", caption, table, "Table 11")])]
    )
