"""What the checks ask of the probe's part `data_flow`, and what it logs."""

from typing import Literal, NamedTuple

from msgspec import Struct

from mlrepromutate.engine.scenario import Part
from mlrepromutate.engine.tracing import Place
from mlrepromutate.execution.trace import Record

# The project's lines that led to a call, from the innermost outwards.
Stack = tuple[Place, ...]
# The name of a file or cell, and the line and the column at which a statement starts.
Spot = tuple[str, int, int]
# The attributes, items and columns that lead from a variable to a vector.
VectorPath = tuple[tuple[str, str | int], ...]


class Shuffle(Struct, frozen=True, kw_only=True):
    # Shuffles with one number put vectors of one length into the same new order.
    number: int
    spot: Spot
    # Under "during", only that statement sees the new order.
    moment: Literal["before", "during", "after"]
    holders: tuple[tuple[str, VectorPath], ...]
    # If there are any, vectors of other lengths are left alone.
    lengths: tuple[int, ...] = ()


class BatchUse(NamedTuple):
    """The batch sizes that change together. A setting has no place, since it is the same everywhere."""

    kind: Literal["setting", "loader", "function", "loop", "argument", "arithmetic", "call"]
    file: str
    first_line: int
    last_line: int
    # The size as it is written. For a loader, which one of those that its line makes.
    name: str
    callers: Stack

    @property
    def stack(self) -> Stack:
        return ((self.file, self.first_line), *self.callers)


class DataFlow(Part, frozen=True, kw_only=True):
    """Without shuffles, it follows the labels. With them, it logs only fits and scores."""

    module = "data_flow"

    label: str | None = None
    groups: tuple[str, ...] = ()
    watches_operators: bool = True
    shuffles: tuple[Shuffle, ...] = ()
    seed: int = 0
    # Sizes are made smaller, and calls of a model are made in evaluation mode.
    resized: tuple[BatchUse, ...] = ()


class LabelVector(Record, frozen=True, tag="labels"):
    """One sequence of labels, wherever it is held. Other records name it by its digest."""

    digest: int
    length: int
    # Each with whether these labels were computed from it, rather than picked from it or renamed.
    parents: tuple[tuple[int, bool], ...]
    # When the step began that made it from its parents.
    made_in: int
    # Whether the statement in which it first appeared had read another vector, or a named column.
    has_inputs: bool


class NamedLabels(Record, frozen=True, tag="named_labels"):
    """The vector that --label names."""

    digest: int


class HeldLabels(Struct, frozen=True, array_like=True):
    name: str
    path: VectorPath
    digest: int
    # 0 for a vector of its own, 1 for a column that the statement names, and 2 for any other column.
    remoteness: int


class LabelStep(Record, frozen=True, tag="label_step"):
    """One execution of a statement that read or wrote labels. Times count events within a process."""

    spot: Spot
    last_line: int
    began: int
    # 0 if it has not ended.
    ended: int
    reads: tuple[HeldLabels, ...]
    writes: tuple[HeldLabels, ...]
    # The numbers of rows of all that it assigned or returned.
    written_lengths: tuple[int, ...]

    @property
    def place(self) -> Place:
        return self.spot[0], self.spot[1]

    @property
    def end(self) -> int:
        """For sorting: a step that has not ended comes last."""
        return self.ended or 2**62

    def is_on(self, stack: Stack) -> bool:
        return any(name == self.spot[0] and self.spot[1] <= line <= self.last_line for name, line in stack)

    def is_behind(self, stack: Stack, time: int) -> bool:
        """Whether a call with this stack, at this time, was made by this step."""
        return self.is_on(stack) and self.began < time and (time < self.ended or not self.ended)


class LabelUse(Record, frozen=True, tag="label_use"):
    """Labels were handed to a call."""

    role: Literal[
        "fit", "search", "cross-validation", "pack", "transformer", "score", "operator", "evaluation"
    ]
    stack: Stack
    time: int
    digest: int


class LibrarySplit(Record, frozen=True, tag="split"):
    stack: Stack
    time: int
    trained_rows: int
    held_out_rows: int


class ScoredRows(Struct, frozen=True, array_like=True):
    """How the scored rows compare with those on which the model was trained."""

    fit: Stack
    trained_labels: int
    trained_rows: int
    shared_rows: int
    # The share of rows that would be equal to a trained one anyway.
    chance: float
    are_rows_unique: bool
    errors_on_shared: float
    squared_errors: float
    value_on_other_rows: float | None
    # For each --group, how many rows are in a group that was trained on. None where that is not known.
    in_trained_groups: tuple[int | None, ...]


class Score(Record, frozen=True, tag="score"):
    """Predictions were compared with labels, perhaps those of one batch only."""

    stack: Stack
    time: int
    metric: str
    is_operator: bool
    within: Literal["", "cross-validation", "search"]
    labels: int
    value: float | None
    # How many fits and steps of gradient descent there had been.
    trainings: int
    rows: int
    rows_digest: int
    are_classes: bool
    # The number of wrong classes, or else the sum of squared errors.
    errors: float
    # By how much predictions and labels agree more than in a random order, and the variance of that.
    excess: float
    variance: float
    predicted_at: Stack
    overlap: ScoredRows | None


class ScoresLeftOut(Record, frozen=True, tag="scores_left_out"):
    """A line computed more scores than are logged."""


class TrainingCall(Record, frozen=True, tag="training_call"):
    """A gradient passed through what the model gave here."""

    stack: Stack


class CrossValidated(Record, frozen=True, tag="cross_validated"):
    stack: Stack
    labels: int
    mean: float | None


class ParameterSearch(Record, frozen=True, tag="search"):
    stack: Stack
    best: float | None
    tries: tuple[float, ...]


class Shuffled(Record, frozen=True, tag="shuffled"):
    number: int


class BatchSize(Record, frozen=True, tag="batch_size"):
    use: BatchUse
    size: int


class SettingUsed(Record, frozen=True, tag="setting_used"):
    name: str
    place: Place


class Resized(Record, frozen=True, tag="resized"):
    use: BatchUse
    before: int
    after: int


class UnderLoader(Record, frozen=True, tag="under_loader"):
    """What happened while a loader was giving batches."""

    use: BatchUse
    event: Literal["training", "prediction"]
    stack: Stack


class ModelCall(Record, frozen=True, tag="model_call"):
    """Under "sampling", random numbers are drawn on purpose, as in Monte Carlo dropout."""

    use: BatchUse
    mode: Literal["training mode", "evaluation mode", "sampling"]


class TrainedSoFar(Record, frozen=True, tag="trained_so_far"):
    steps: int
    sum_of_losses: str
