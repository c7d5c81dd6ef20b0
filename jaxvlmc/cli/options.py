"""Options that several commands share, and their meaning."""

import secrets
import sys
from pathlib import Path
from typing import Annotated, Any

import jax
import typer

from jaxvlmc.base.checks import as_size
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.estimators.noise_aware.estimator import KINDS
from jaxvlmc.fitting.saved_noise import load_chain, load_source
from jaxvlmc.noise.bursty import Bursty
from jaxvlmc.noise.contaminated import Contaminated
from jaxvlmc.noise.noise import AbstractNoise
from jaxvlmc.noise.regimes import Flip, ProcessContamination, ZeroInflation

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file (JSON).")]
NOISE_HELP = "zero:EPS, flip:EPS or process:EPS."
Noise = Annotated[str | None, typer.Option(metavar="KIND:EPS", help=NOISE_HELP)]
Zero = Annotated[
    str | None,
    typer.Option(metavar="LABEL", help="The symbol that zero inflation writes, if it is not 0."),
]
Contaminant = Annotated[
    Path | None, typer.Option(metavar="MODEL", help="The other chain, for process noise.")
]
BurstLength = Annotated[
    float | None, typer.Option(metavar="L", help="Make the noise come in runs of this mean length.")
]
Strand = Annotated[
    str, typer.Option(metavar="given|both", help="For DNA: both adds the reverse complement.")
]
Qualities = Annotated[
    bool, typer.Option("--qualities/--no-qualities", help="Weigh FASTQ bases by their qualities.")
]
Seed = Annotated[int | None, typer.Option(help="By default a new one, which is reported.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def numbers(option: str, text: str) -> list[float]:
    """A comma-separated list of numbers."""
    parts = [part.strip() for part in text.split(",")]
    if any(len(part) == 3 and part.isdigit() and part[0] == "0" for part in parts[1:]):
        raise ValueError(f"In {option} {text}, commas separate values. Write 10000 or 1e4.")
    try:
        return [float(part) for part in parts]
    except ValueError:
        raise ValueError(f"{option} takes numbers, but it was given {text!r}.") from None


def whole_number(option: str, text: str, low: int = 0) -> int:
    """One whole number, which may be written like 1e5."""
    values = numbers(option, text)
    if len(values) > 1:
        raise ValueError(f"{option} takes one number here, but it was given {text!r}.")
    return as_size(option, values[0], low)


def resolve_seed(seed: int | None) -> int:
    """The given seed, or a new one that is reported so that the run can be repeated."""
    if seed is None:
        seed = secrets.randbits(31)
        print(f"Using --seed {seed}", file=sys.stderr)
    return as_size("--seed", seed, 0, 2**32 - 1)


def seed_key(seed: int | None) -> jax.Array:
    return jax.random.key(resolve_seed(seed))


def split_noise(text: str) -> tuple[str, list[float]]:
    """The kind and the levels in KIND, KIND:EPS or KIND:EPS,EPS,... ."""
    kind, colon, levels = text.lower().partition(":")
    if kind not in KINDS:
        raise ValueError(f"--noise {text} is not one of zero:EPS, flip:EPS and process:EPS.")
    return kind, numbers("--noise", levels.replace(f"{kind}:", "")) if colon else []


def make_noise(
    kind: str, eps: float, alphabet: Alphabet, zero: str | None, contaminant: Path | None
) -> AbstractNoise:
    check_companions(kind, zero, contaminant)
    if kind == "flip":
        return Flip(eps, len(alphabet))
    if kind == "process":
        assert contaminant is not None
        return ProcessContamination(eps, load_chain(contaminant))
    if zero is None and "0" not in alphabet.labels:
        raise ValueError(f"No symbol is called 0. Choose one of {alphabet} with --zero LABEL.")
    return ZeroInflation(eps, alphabet.symbol("0" if zero is None else zero))


def make_sources(
    model: Any,
    noise: str | None,
    zero: str | None,
    contaminant: Path | None,
    burst_length: float | None = None,
) -> list[Any]:
    """The model, a source or its file, under each level of `--noise`."""
    chain = load_chain(model) if isinstance(model, Path) else model
    if noise is None:
        check_companions(None, zero, contaminant)
        if burst_length is not None:
            raise ValueError("--burst-length applies only with --noise.")
        return [chain]
    kind, levels = split_noise(noise)
    if not levels:
        raise ValueError(f"--noise needs a level, as in {kind}:0.05.")
    noises = [make_noise(kind, eps, chain.alphabet, zero, contaminant) for eps in levels]
    if burst_length is not None:
        noises = [Bursty(each, burst_length) for each in noises]
    return [Contaminated(chain, each) for each in noises]


def make_source(
    model: Any,
    noise: str | None,
    zero: str | None,
    contaminant: Path | None,
    burst_length: float | None = None,
) -> Any:
    """The model under the one level of `--noise`."""
    source, *others = make_sources(model, noise, zero, contaminant, burst_length)
    if others:
        raise ValueError(f"--noise takes one level here, but it was given {noise!r}.")
    return source


def observed_source(
    model: Path,
    noise: str | None,
    zero: str | None,
    contaminant: Path | None,
    burst_length: float | None,
) -> VLMC | Contaminated:
    """The model behind `--noise`, or else behind the noise that its file records."""
    if noise is None and all(option is None for option in (zero, contaminant, burst_length)):
        return load_source(model)
    return make_source(model, noise, zero, contaminant, burst_length)


def check_companions(kind: str | None, zero: str | None, contaminant: Path | None) -> None:
    """Refuse a --zero or --contaminant that does not go with the kind of noise."""
    if kind == "process" and contaminant is None:
        raise ValueError("Process noise needs the other chain: give --contaminant MODEL.")
    if zero is not None and kind != "zero":
        raise ValueError("--zero applies only with --noise zero.")
    if contaminant is not None and kind != "process":
        raise ValueError("--contaminant applies only with --noise process.")
