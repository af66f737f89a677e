"""What every study declares."""

import pandas as pd

from surprise_cli.core.components import Component
from surprise_cli.data.splits import Split
from surprise_cli.studies.design import Design
from surprise_cli.studies.lab import Lab

# By the name of their file in the results folder, without its suffix.
Tables = dict[str, pd.DataFrame]


class Study(Component):
    """A question that is put to a design, in the `recommend` and `evaluate` stages."""

    def split(self, design: Design) -> Split | None:
        return design.split

    def check(self, design: Design) -> None:
        """Refuse settings that the study cannot honour."""
        if design.metrics:
            raise ValueError(f"metrics: the {self.name} study has its own measures. Remove the key.")

    def recommend(self, lab: Lab, design: Design) -> Tables:
        return {}

    def evaluate(self, lab: Lab, design: Design) -> Tables:
        """Must include `summary`."""
        raise NotImplementedError
