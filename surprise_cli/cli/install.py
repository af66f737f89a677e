"""The `install` command, for the two libraries that have no wheel for every Python that we support."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import click

from surprise_cli.cli.printing import echo
from surprise_cli.core.errors import SurpriseError

_RELEASE = "4.4.0"
_SHA256 = "a3f5b626da5518e79a479140361c663089fe7998df8ba52d56e1ded71ac5bdf5"
# The archive lacks this one Cython source. gensim imports its two names, and Doc2Vec calls neither.
_FASTSS = """
def editdist(*arguments, **options):
    raise NotImplementedError("This build of gensim has no Levenshtein search.")

FastSS = editdist
"""


class _NoCompiler(SurpriseError):
    exit_status = 4


@click.command(short_help="Install gensim or implicit, building it if this Python has no wheel.")
@click.argument("library", type=click.Choice(["gensim", "implicit"]))
def install(library: str) -> None:
    """Install gensim, for the doc2vec model, or implicit, for its adapter.

    Building takes a C++ compiler and a minute or two, once. gensim comes from its published archive, checked by hash.
    If it must be built and there is no compiler, the exit status is 4.
    """
    _pip("install", _gensim_wheel() if library == "gensim" else "implicit>=0.7.3")
    echo(f"Installed {library}.")


def _gensim_wheel() -> Path:
    import pooch

    wheels = pooch.os_cache("surprise-cli") / f"gensim-{_RELEASE}-{sysconfig.get_config_var('SOABI')}"
    if not any(wheels.glob("*.whl")):
        _require_compiler()
        echo(f"Building gensim {_RELEASE}, which takes about a minute.", to_stderr=True)
        _build_gensim(wheels)
    return next(wheels.glob("*.whl"))


def _require_compiler() -> None:
    compiler = os.environ.get("CXX") or sysconfig.get_config_var("CXX")
    if compiler and not shutil.which(shlex.split(compiler)[0]):
        raise _NoCompiler(f"Building gensim needs a C++ compiler, and '{compiler}' was not found. Install one.")


def _build_gensim(wheels: Path) -> None:
    """The archive's C files are too old to compile. Without them, its build makes them again from Cython sources."""
    wheels.mkdir(parents=True, exist_ok=True)
    # Beside its destination, so that the wheel appears whole or not at all.
    with tempfile.TemporaryDirectory(dir=wheels) as name:
        scratch = Path(name)
        requirement = scratch / "requirement.txt"
        requirement.write_text(f"gensim=={_RELEASE} --hash=sha256:{_SHA256}\n")
        _pip("download", "--no-deps", "--no-binary=gensim", "--requirement", requirement, "--dest", scratch)
        shutil.unpack_archive(scratch / f"gensim-{_RELEASE}.tar.gz", scratch)

        source = scratch / f"gensim-{_RELEASE}"
        for generated in [*source.glob("gensim/**/*.c"), *source.glob("gensim/**/*.cpp")]:
            generated.unlink()
        (source / "gensim/similarities/fastss.pyx").write_text(_FASTSS)
        _pip("wheel", "--no-deps", "--wheel-dir", scratch, source)
        next(scratch.glob("*.whl")).move_into(wheels)


def _pip(*arguments: str | Path) -> None:
    # The adapter runs on the CPU, and implicit's build fails beside some CUDA toolkits.
    environment = os.environ | {"IMPLICIT_DISABLE_CUDA": "1"}
    done = subprocess.run([sys.executable, "-m", "pip", *arguments], capture_output=True, text=True, env=environment)
    if done.returncode:
        raise SurpriseError(f"`pip {arguments[0]}` failed:\n{done.stderr[-2000:]}")
