"""Python files and notebook cells as `ast` trees."""

import ast
import warnings

from mlrepromutate.sources.document import Document
from mlrepromutate.sources.listing import suffix_of
from mlrepromutate.sources.notebook import notebook_cells, without_magics
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.newer_syntax import in_older_syntax


def python_trees(project: Project) -> dict[Document, ast.Module]:
    """Of every Python file and code cell of the project, also those that are only context."""
    files = [_read(project, path) for path in project.all_files if _is_python(project, path)]
    texts = {document: document.text for document in [*filter(None, files), *project.shared(notebook_cells)]}
    parsed = {document: _parse(text) for document, text in texts.items()}
    for document, result in parsed.items():
        if document.cell is not None and isinstance(result, Exception):
            texts[document] = without_magics(document.text)
            parsed[document] = _parse(texts[document])
    doubtful = [document for document, result in parsed.items() if _may_be_newer(result)]
    for document, text in zip(doubtful, in_older_syntax([texts[doc] for doc in doubtful]), strict=True):
        if text is not None:
            parsed[document] = _parse(text)
    for document, result in parsed.items():
        if isinstance(result, Exception) and project.searches(document.path):
            project.skip(document.path, _reason(document, result))
    return {document: tree for document, tree in parsed.items() if isinstance(tree, ast.Module)}


def _is_python(project: Project, path: str) -> bool:
    is_named_script = path in project.options.python_file and not suffix_of(path)
    return suffix_of(path) in (".py", ".pyw") or is_named_script


def _read(project: Project, path: str) -> Document | None:
    return project.read(path, coding_line=True, quietly=not project.searches(path))


def _parse(text: str) -> ast.Module | Exception:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return error


def _may_be_newer(result: ast.Module | Exception) -> bool:
    hopeless = ("Missing parentheses in call", "too many", "source code")
    return type(result) is SyntaxError and not result.msg.startswith(hopeless)


def _reason(document: Document, error: Exception) -> str:
    cell = "" if document.cell is None else f"cell {document.cell} is "
    if isinstance(error, RecursionError | MemoryError):
        return f"{cell}nested too deeply for Python's parser"
    if isinstance(error, SyntaxError) and error.lineno:
        return f"{cell}not valid Python 3: line {error.lineno}: {error.msg}"
    return f"{cell}not valid Python 3: {error}"
