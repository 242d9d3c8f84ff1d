"""Makes the checks of `sanity`, one after the other."""

from mlrepromutate.engine.session import Session
from mlrepromutate.model.options import SanitySettings
from mlrepromutate.model.sanity import CHECK_NAMES, Sanity, SanityCheck


def check_sanity(session: Session, settings: SanitySettings) -> Sanity:
    baseline = session.steady_baseline.checked()
    reason = "This version cannot make the check."
    checks = tuple(SanityCheck(name=name, status="not-run", reason=reason) for name in CHECK_NAMES)
    return Sanity(command=baseline.scenario.command, checks=checks, runs=session.runs_made)
