"""Reading a config from YAML."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from surprise_cli.core.errors import ConfigError, suggestion
from surprise_cli.core.settings import Typed, validate
from surprise_cli.experiment.config import Config
from surprise_cli.experiment.shipped import shipped_configs

MAX_BYTES, MAX_NODES, MAX_DEPTH = 1 << 18, 50_000, 20


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value)) in seen:
                raise ConfigError(f"line {key.start_mark.line + 1}: the key '{name}' is given twice.")
            seen.add(name)
        return super().construct_mapping(node, deep)


def parse_yaml(text: str | bytes) -> Any:
    try:
        _refuse_bombs(text)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ConfigError(f"{line}not valid YAML ({error.problem}).") from None
    except ConfigError:
        raise
    except (yaml.YAMLError, ValueError) as error:
        raise ConfigError(f"not valid YAML in UTF-8 ({str(error).splitlines()[0]}).") from None


def _refuse_bombs(text: str | bytes) -> None:
    """Count what the aliases would expand to, without expanding them."""
    nodes, open_nodes = 0, []
    sizes: dict[str | None, int] = {}
    for event in yaml.parse(text, yaml.SafeLoader):
        if isinstance(event, yaml.AliasEvent):
            nodes += sizes.get(event.anchor, 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, nodes))
            sizes[event.anchor] = MAX_NODES  # Until it closes: an alias inside it would never end.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_nodes.pop()
            sizes[anchor] = nodes - before
        nodes += 1
        if nodes > MAX_NODES or len(open_nodes) > MAX_DEPTH:
            raise ConfigError(
                f"refused: with its aliases it holds over {MAX_NODES:,} values, or nests over {MAX_DEPTH} deep."
            )


def load_config(source: str | Path, overrides: Sequence[str] = ()) -> Config:
    """From a YAML file or the name of a shipped one, with `KEY=VALUE` overrides; `a.b=1` reaches inside."""
    path = Path(source) if Path(source).is_file() else shipped_configs().get(str(source))
    if path is None:
        raise ConfigError(f"'{source}' is neither a file nor a shipped config. {suggestion(source, shipped_configs())}")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError(f"is larger than the limit of {MAX_BYTES >> 10} KB for a config.")
        values = parse_yaml(path.read_bytes())
        if not isinstance(values, dict):
            raise ConfigError("must hold keys and values, such as `dataset: demo`.")
        for override in overrides:
            _override(values, override)
        return validate(Config, {"name": path.stem} | values, path.parent)
    except ConfigError as error:
        raise ConfigError(f"{path}{' with --set' * bool(overrides)}: {error}") from None


def _override(values: dict[str, Any], override: str) -> None:
    key, equals, text = override.partition("=")
    if not equals:
        raise ConfigError(f"'{override}' is not of the form KEY=VALUE.")
    *parents, last = key.strip().split(".")
    for parent in parents:
        inner = values.get(parent, {})
        if isinstance(inner, list):
            raise ConfigError(f"{parent}: is a list, so set the whole of it, as in {parent}='[a, b]'.")
        values[parent] = dict(inner) if isinstance(inner, dict) else {"name": inner}
        values = values[parent]
    values[last] = _typed(parse_yaml(text))


def _typed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _typed(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_typed(inner) for inner in value]
    return Typed(value) if isinstance(value, str) else value
