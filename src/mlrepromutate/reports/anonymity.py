"""Hides the folders that name the user, since a page may go with an anonymous submission.

Other paths stay as they are. Source code and patches never pass through here.
"""

import getpass
import os
import re
import shlex
from contextlib import suppress

_START = r"""(?<![^\s"'`=(\[,;:])(?:file://)?"""
_PART = r"""[^\s/\\"'`:,;()<>\[\]]+"""
_END = r"(?![\w-]|\.\w)"
_USUAL_HOME = rf"(?:[A-Za-z]:)?[/\\](?:home|Users)[/\\]({_PART})"
_ABSOLUTE_PATH = re.compile(rf"{_START}(?:[A-Za-z]:)?(?:[/\\]{_PART})+")


class Anonymiser:
    """Knows the user who renders the page, and the one whose home folder holds the project."""

    def __init__(self, project: str = "") -> None:
        self._project = project
        own_home = os.path.expanduser("~").rstrip("/\\")
        homes, names = [own_home], []
        with suppress(KeyError, OSError):
            names.append(getpass.getuser())
        if found := re.match(_USUAL_HOME, project):
            homes.append(found[0])
            names.append(found[1])
        known_homes = "|".join(re.escape(home) for home in homes if len(home) > 1) or "(?!)"
        self._any_home = re.compile(rf"{_START}(?:{known_homes}|{_USUAL_HOME}){_END}")
        self._home_in_command = re.compile(
            r"""--command (?P<inner>(?:'[^']*'|"'")+)"""
            r"""|'[^']*'|\\."""  # The shell expands nothing in these.
            rf"""|(?<![^\s"=:])(?P<home>{known_homes})(?![^\s/":])"""
        )
        known_names = "|".join(map(re.escape, names)) or "(?!)"
        self._name = re.compile(rf"(?<=[/\\])(pytest-of-)?(?:{known_names}){_END}")

    def text(self, text: str) -> str:
        """For messages and output: the project becomes ".", a home folder "~", and the user's name USER."""
        if len(self._project) > 1 and self._project in text:
            # A sandbox stands at a prefix plus the project's own path.
            text = re.sub(rf"{_START}(?:/{_PART}){{0,20}}?{re.escape(self._project)}{_END}", ".", text)
        text = self._any_home.sub("~", text)
        return _ABSOLUTE_PATH.sub(lambda path: self._name.sub(r"\1USER", path[0]), text)

    def command(self, command: str) -> str:
        """The home folder becomes $HOME wherever the shell expands that, so the command does the same."""
        return self._home_in_command.sub(self._with_home_variable, command)

    def _with_home_variable(self, found: re.Match[str]) -> str:
        if found["home"]:
            return "$HOME"
        if found["inner"]:
            # The command that this tool is given goes through a shell as well.
            return "--command " + shlex.quote(self.command(shlex.split(found["inner"])[0]))
        return found[0]

    def folder_named_in(self, page: str) -> str | None:
        """A home folder that still stands in a finished page, as one in code does."""
        found = self._any_home.search(re.sub(r"&#\d+;|<[^>]*>", " ", page))
        return found[0] if found else None
