"""The JSON of `spread`. The names and types of these fields are the stored format."""

from typing import Literal

from msgspec import Struct

from mlrepromutate.model.answer import Answer

SCHEMA_VERSION = 2
# To detect P(A > B) = 0.75, with both kinds of error at 5% (Bouthillier et al., MLSys 2021).
SEEDS_FOR_A_COMPARISON = 29


class ResultSpread(Struct, frozen=True, kw_only=True):
    """`interval` is the 95% prediction interval; `rank` is the share of `values` below the baseline's."""

    name: str
    baseline: float
    values: tuple[float, ...]
    mean: float
    sd: float
    interval: tuple[float, float]
    rank: float
    # The seeds under which it was missing or no finite number. `values` has the others, in their order.
    missing: tuple[int, ...] = ()


class CurveSpread(Struct, frozen=True, kw_only=True):
    """A result over epochs or steps, as points (x, y). `runs` has one for each of the spread's `seeds`."""

    name: str
    axis: str
    # The name of the result that holds its final value.
    end: str
    baseline: tuple[tuple[float, float], ...]
    runs: tuple[tuple[tuple[float, float], ...], ...]
    # Where its epochs start anew, as for each fold or model: the results that hold the end of each part.
    part_ends: tuple[str, ...] = ()


class Comparison(Struct, frozen=True, kw_only=True):
    better: str
    worse: str
    probability: float
    interval: tuple[float, float]
    holds: bool
    pairs: int
    # Those of the pairs in which the run failed, or gave no finite number. They count as losses.
    without_number: int = 0


class JudgedClaim(Struct, frozen=True, kw_only=True):
    name: str
    value: float
    holds: bool
    # The file and the line, where it comes from a text.
    place: str | None = None


class FailedSeed(Struct, frozen=True, kw_only=True):
    seed: int
    reason: str


class Spread(Answer, frozen=True, kw_only=True):
    """Each of `seeds` is what the project's first seed became in one run, or else that run's number."""

    kind: Literal["spread"] = "spread"
    schema_version: int = SCHEMA_VERSION
    command: str
    seeds: tuple[int, ...] = ()
    # The ids of the candidates that were changed, and all the places at which seeds were changed.
    mutated: tuple[str, ...] = ()
    places: tuple[str, ...] = ()
    # The lines at which a generator was seen to get the same seed in every run.
    unchanged: tuple[str, ...] = ()
    results: tuple[ResultSpread, ...] = ()
    curves: tuple[CurveSpread, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    claims: tuple[JudgedClaim, ...] = ()
    failed: tuple[FailedSeed, ...] = ()

    @property
    def holds(self) -> bool:
        claims_hold = all(claim.holds for claim in self.claims)
        return self.complete and claims_hold and all(pair.holds for pair in self.comparisons)
