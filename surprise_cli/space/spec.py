"""What names a space."""

from dataclasses import dataclass

from surprise_cli.space.distances import Distance
from surprise_cli.space.models import Model


@dataclass(frozen=True)
class SpaceSpec:
    """A model, which makes items into vectors, and a distance between them."""

    model: Model
    distance: Distance

    @property
    def label(self) -> str:
        return f"{self.model.label}_{self.distance.label}"

    @property
    def code(self) -> str:
        """Such as `U1`, if Lima (2019) has this space."""
        codes = self.model.published_code, self.distance.published_code
        return "".join(codes) if all(codes) else ""

    @property
    def columns(self) -> dict[str, str]:
        """How a table names it."""
        return {"model": self.model.label, "distance": self.distance.label}

    @property
    def conflict(self) -> str:
        """Why the two cannot go together, or nothing."""
        if not (self.model.signed and self.distance.needs_counts):
            return ""
        return (
            f"distance '{self.distance.name}' needs vectors with no negative values, and those of model "
            f"'{self.model.name}' have some. Use euclidean or cosine, or another model."
        )
