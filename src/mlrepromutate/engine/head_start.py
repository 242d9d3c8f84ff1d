"""Makes the plain runs while a question still looks for the files that it will edit."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

from mlrepromutate.engine.baseline import Baseline, run_baseline
from mlrepromutate.engine.runner import Runner
from mlrepromutate.engine.scenario import Scenario
from mlrepromutate.execution.shell import calls, is_plain_python
from mlrepromutate.model.errors import Interrupted
from mlrepromutate.model.options import Options

_POLL_SECONDS = 0.02
# The search and the warm interpreter slow the plain runs down by a few seconds.
_AMPLE_SECONDS = 60


def may_begin_early(options: Options, command: str) -> bool:
    """Whether runs that turn out needless leave nothing behind, and a busy machine does not change them."""
    # Another program may hand its work to a service, such as Slurm, and `eval` pays for each call.
    if not is_plain_python(command) or any(call.is_own_eval for call in calls(command)):
        return False
    leaves_files = options.allow_write or options.allow_upload or options.log_dir
    may_have_other_baseline = options.eval or options.dependency_mode == "resolved"
    has_little_time = options.for_seconds or (options.timeout and options.timeout < _AMPLE_SECONDS)
    is_limited = has_little_time or options.max_calls is not None or options.plain
    return not (leaves_files or may_have_other_baseline or is_limited)


class HeadStart:
    def __init__(self, runner: Runner, plain: Scenario) -> None:
        self._stop, self._thread = runner.job.stop, ThreadPoolExecutor(1)
        self._baseline = self._thread.submit(run_baseline, runner, plain)

    def baseline(self, meanwhile: Callable[[], None]) -> Baseline:
        """Waits for the runs, and calls `meanwhile` again and again until they end."""
        with self.raising_its_error():
            while wait([self._baseline], _POLL_SECONDS).not_done:
                meanwhile()
        return self._baseline.result()

    @contextmanager
    def raising_its_error(self) -> Iterator[None]:
        """An error in a run stops all threads as a signal does. The user must see the error."""
        try:
            yield
        except Interrupted:
            self._baseline.result()
            raise

    def close(self) -> None:
        """Ends the runs that are still under way, as the end of a budget would."""
        deadline, self._stop.deadline = self._stop.deadline, float("-inf")
        self._thread.shutdown()
        self._stop.deadline = deadline
