"""The JSON of `spread`. The names and types of these fields are the stored format."""

from typing import Literal

from msgspec import Struct

from mlrepromutate.model.answer import Answer

SCHEMA_VERSION = 2
# To detect P(A > B) = 0.75, with both kinds of error at 5% (Bouthillier et al., MLSys 2021).
SEEDS_FOR_A_COMPARISON = 29


class ResultSpread(Struct, frozen=True, kw_only=True):
    """`interval` is the 95% prediction interval; `rank` is the share of `values` below the baseline's.

    `missing` has the seeds that gave no finite number, and `values` those of the others, in order.
    """

    name: str
    baseline: float
    values: tuple[float, ...]
    mean: float
    sd: float
    interval: tuple[float, float]
    rank: float
    missing: tuple[int, ...] = ()


class CurveSpread(Struct, frozen=True, kw_only=True):
    """A result over epochs or steps, as points (x, y). `runs` has one for each of the spread's `seeds`.

    Each has at most 500 points, evenly spaced. `end` names the result that holds its final value. Where its
    epochs start anew, as for each fold or model, `part_ends` names the results at the end of each part.
    """

    name: str
    axis: str
    end: str
    baseline: tuple[tuple[float, float], ...]
    runs: tuple[tuple[tuple[float, float], ...], ...]
    part_ends: tuple[str, ...] = ()


class Comparison(Struct, frozen=True, kw_only=True):
    """`without_number` counts the `pairs` in which the run failed or gave no finite number: all losses."""

    better: str
    worse: str
    probability: float
    interval: tuple[float, float]
    holds: bool
    pairs: int
    without_number: int = 0


class JudgedClaim(Struct, frozen=True, kw_only=True):
    """`place` is the file and the line, where the claim comes from a text."""

    name: str
    value: float
    holds: bool
    place: str | None = None


class FailedSeed(Struct, frozen=True, kw_only=True):
    seed: int
    reason: str


class Spread(Answer, frozen=True, kw_only=True):
    """Each of `seeds` is what the project's first seed became in one run, or else that run's number.

    `mutated` has the ids of the candidates that were edited, and `places` all places at which seeds were
    changed. `unchanged` has the lines at which a generator got the same seed in every run.
    """

    kind: Literal["spread"] = "spread"
    schema_version: int = SCHEMA_VERSION
    command: str
    seeds: tuple[int, ...] = ()
    mutated: tuple[str, ...] = ()
    places: tuple[str, ...] = ()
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
