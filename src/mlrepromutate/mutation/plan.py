"""What is known before the first mutant runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from mlrepromutate.engine.baseline import Baseline
from mlrepromutate.engine.reach import Reach
from mlrepromutate.engine.scenario import Scenario
from mlrepromutate.execution.resolving.resolution import Resolution
from mlrepromutate.model.candidates import Mutant
from mlrepromutate.mutation.groups import Batch

# By result, the interval in which other seeds leave it.
SeedNoise = Mapping[str, tuple[float, float]]


@dataclass(frozen=True, kw_only=True)
class Plan:
    # As the user gave it. Under `guard check`, the baseline's scenario has the recorded one.
    command: str
    baseline: Baseline
    # These two are by candidate id.
    reach: Mapping[str, Reach] = field(default_factory=dict)
    environments: Mapping[str, Resolution] = field(default_factory=dict)
    # What to do about saved state that may have answered in place of the code.
    state_advice: str | None = None
    reuses_answers: bool = False
    seed_noise: SeedNoise = field(default_factory=dict)

    def reach_of(self, mutant: Mutant) -> Reach:
        return self.reach.get(mutant.candidate.id, Reach())

    def scenario_for(self, batch: Batch) -> Scenario:
        plain, first = self.baseline.scenario, batch[0].candidate
        return replace(
            plain,
            label=first.id if len(batch) == 1 else "group",
            edits=tuple(edit for mutant in batch for edit in mutant.edits),
            environment=self.environments.get(first.id, plain.environment),
            may_fork=not any(mutant.needs_cold_start for mutant in batch),
            may_reuse_answers=self.reuses_answers,
        )
