"""The configs that come with the tool. Light to import, since shell completion needs it."""

from pathlib import Path


def shipped_configs() -> dict[str, Path]:
    package = Path(__file__).parent.parent
    # A wheel holds them inside the package, and a checkout beside it.
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}
