"""The ways in which a command ends early."""


class MLReproMutateError(Exception):
    """The work cannot be done. The message names the cause and is shown as it is, with exit status 2."""


class Interrupted(KeyboardInterrupt):
    """A signal ended the work."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.signal_number = signal_number


class OutOfTime(Interrupted):
    """--budget ended the work. Everything stops and cleans up as it does after a signal."""

    def __init__(self) -> None:
        super().__init__(0)
