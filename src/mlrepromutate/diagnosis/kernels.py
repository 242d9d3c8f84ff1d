"""Handles kernels that do not repeat, as on a GPU. Each library has a switch for steady, repeatable ones.

Steady kernels round differently, so this source cannot be varied as the others are. It is proven where runs
differ with everything else held, and agree once the switch is on.
"""

import ast
from collections.abc import Iterator
from dataclasses import replace

from mlrepromutate.diagnosis.edits import Fix, imported, line_after_imports, replaced
from mlrepromutate.engine.scenario import Part, Run, Scenario
from mlrepromutate.engine.statements import Statement, Statements
from mlrepromutate.model.candidates import Edit
from mlrepromutate.probe.libraries import entry, table
from mlrepromutate.probe.libraries._library import KernelSwitch


class SteadyKernels(Part, frozen=True, kw_only=True):
    module = "kernels"

    library: str
    # The index among the library's switches.
    index: int

    @property
    def switch(self) -> KernelSwitch:
        return entry(self.library).kernel_switches[self.index]


def switches_for(run: Run) -> Iterator[SteadyKernels]:
    for name in sorted(table().keys() & run.trace.imported):
        for index in range(len(entry(name).kernel_switches)):
            yield SteadyKernels(library=name, index=index)


def without_switch(scenario: Scenario) -> Scenario:
    kept = [part for part in scenario.parts if not isinstance(part, SteadyKernels)]
    return replace(scenario, parts=tuple(kept))


def advice_for_kernels(kernels: SteadyKernels) -> str:
    lines = [f"`{line.format(module=kernels.library, os='os')}`" for line in kernels.switch.lines]
    leave_off = f", and leave `{kernels.switch.undone_by}` off" if kernels.switch.undone_by else ""
    return (
        f"This uses a kernel of {entry(kernels.library).name} that gives other numbers each time, as many do "
        f"on a GPU. Choose steady kernels, which may be slower: start with {' and '.join(lines)}{leave_off}."
    )


def fix_for_kernels(kernels: SteadyKernels, statement: Statement, statements: Statements) -> Fix:
    switch, names = kernels.switch, {}
    edits: list[Edit] = []
    for placeholder, module in (("os", "os"), ("module", kernels.library)):
        if any(f"{{{placeholder}}}" in line for line in switch.lines):
            names[placeholder], imports = imported(statement, module)
            edits += imports
    edits += [line_after_imports(statement, line.format(**names)) for line in switch.lines]
    for other in statements.all if switch.undone_by else ():
        node = other.node
        if isinstance(node, ast.Assign) and other.text(node.targets[0]).endswith(switch.undone_by):
            edits.append(replaced(other, node.value, "False"))
    return tuple(edits)
