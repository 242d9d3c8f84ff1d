import hashlib
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement
from wheels import OFFLINE, write_wheel

from mlrepromutate.model.candidates import apply_edits
from mlrepromutate.model.options import Options
from mlrepromutate.operators.dependency_pin import OPERATOR
from mlrepromutate.operators.search import find_mutants
from mlrepromutate.sources.document import Document
from mlrepromutate.sources.pins.pin import pip_pins
from mlrepromutate.sources.project import Project


def mutants(project, **options):
    return find_mutants(Project(project.root, Options(**options)), [OPERATOR])


def details(project, key, **options):
    return [mutant.candidate.candidate_metadata[key] for mutant in mutants(project, **options)]


def mutated(project, mutant, path):
    return apply_edits((project.root / path).read_bytes(), [e for e in mutant.edits if e.path == path])


@pytest.mark.parametrize(
    "path, before, after",
    [
        ("requirements.txt", "a == 1.0  # was ==1.0\n", "a >= 1.0  # was ==1.0\n"),
        ("requirements.txt", "a (==1.0)\n", "a (>=1.0)\n"),
        ("requirements.txt", "a!=1.0.3,==1.0.*\n", "a!=1.0.3,>=1.0\n"),
        ("requirements.txt", "a===nightly\n", "a>=0\n"),
        ("requirements.txt", "# é \\\na \\\r\n ==\\\n1.0", "# é \\\na \\\r\n >=\\\n1.0"),
        ("requirements.txt", "-e .\ra==1.0 -C x=y\r", "-e .\ra>=1.0 -C x=y\r"),
        ("requirements.txt", "# platform: linux-64\na=1.0=h12_0\n", "# platform: linux-64\na>=1.0\n"),
        ("docker/dev-requirements.in", "a==1!2.0rc1\n", "a>=1!2.0rc1\n"),
        ("constraints.txt", "a==1\n", "a>=1\n"),
        ("env.yaml", "dependencies: ['conda-forge::a==1.1w']\n", "dependencies: ['conda-forge::a>=1.1w']\n"),
        ("gpu.yml", "dependencies:\n- a 1.2.* *_cpu\n- b>=2\n", "dependencies:\n- a>=1.2\n- b>=2\n"),
        ("Pipfile", '[packages]\na = "==1.0"\nb = "*"\n', '[packages]\na = ">=1.0"\nb = "*"\n'),
        (
            "pyproject.toml",
            '[project.optional-dependencies]\n"é" = ["a==1; os_name == \\"nt\\""]\n',
            '[project.optional-dependencies]\n"é" = ["a>=1; os_name == \\"nt\\""]\n',
        ),
        (
            "pyproject.toml",
            "[tool.poetry.group.dev.dependencies]\na = [{version = '1.*', python = '3.9'}]\n",
            "[tool.poetry.group.dev.dependencies]\na = [{version = '>=1', python = '3.9'}]\n",
        ),
        (
            "setup.cfg",
            "[metadata]\nabout = b==2\n[options.extras_require]\nx = c; a==1\n",
            "[metadata]\nabout = b==2\n[options.extras_require]\nx = c; a>=1\n",
        ),
        (
            "setup.py",
            "e = {}\ne['x'] = '''\n# a==1\na==1\n'''.split('\\n')\nsetup(extras_require=e, about='b==2')\n",
            "e = {}\ne['x'] = '''\n# a==1\na>=1\n'''.split('\\n')\nsetup(extras_require=e, about='b==2')\n",
        ),
        (
            "setup.py",
            "r = []\nr.append('a==1')\nsetup(**{'install_requires': r + [f'b=={v}']})\n",
            "r = []\nr.append('a>=1')\nsetup(**{'install_requires': r + [f'b=={v}']})\n",
        ),
    ],
)
def test_only_the_pin_changes(project, path, before, after):
    [mutant] = mutants(project.write({path: before.encode()}))
    assert mutated(project, mutant, path) == after.encode()
    assert mutant.candidate.candidate_metadata["package"] == "a" and mutant.needs_cold_start


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "utf-8-sig", "latin-1"])
def test_the_declared_encoding_stays(project, encoding):
    text = "# coding: latin-1\r\n# é\r\na==1.0\r\n"
    [mutant] = mutants(project.write({"requirements.txt": text.encode(encoding)}))
    assert mutated(project, mutant, "requirements.txt") == text.replace("==", ">=").encode(encoding)


@pytest.mark.parametrize(
    "path, text",
    [
        ("notes.txt", "a==1\n"),
        ("requirements-lock.txt", "a==1\n"),
        ("requirements.txt", "a @ https://example.invalid/a.whl?x==1\n"),
        ("conda-lock.yml", "dependencies:\n- a=1\n"),
        ("Chart.yaml", "dependencies:\n- name: a\n  version: 1.0.0\n"),
        ("pyproject.toml", "[build-system]\nrequires = ['a==1']\n[tool.poetry]\nversion = '1.0'\n"),
    ],
)
def test_look_alikes(project, path, text):
    assert mutants(project.write({path: text})) == []


def test_pip_accepts_a_relaxed_pin_among_hashed_ones(project):
    def hashed(name):
        wheel = Path(write_wheel(project.root / "wheels", name, "1.0")).read_bytes()
        hashes = [f"--hash=sha256:{hashlib.sha256(content).hexdigest()}" for content in (wheel, b"")]
        return " \\\n    ".join([f"{name}==1.0", *hashes]) + "\n    # via nothing\n"

    files = {
        "requirements.txt": f"{OFFLINE}--require-hashes\n-r base.txt\n{hashed('one')}",
        "base.txt": hashed("two") + hashed("three"),
    }
    mutant = mutants(project.write(files))[0]
    project.write({path: mutated(project, mutant, path) for path in files})
    assert (
        project.root / "base.txt"
    ).read_text() == "two>=1.0\n    # via nothing\nthree==1.0\n    # via nothing\n"
    install = [sys.executable, "-m", "pip", "install", "--isolated", "--dry-run", "-r", "requirements.txt"]
    done = subprocess.run(install, cwd=project.root, capture_output=True, text=True)
    assert "Would install one-1.0 three-1.0 two-1.0" in done.stdout, done.stderr


@pytest.mark.parametrize(
    "named, manifests",
    [
        ((), ["requirements-dev.txt", "requirements-dev.txt"]),
        (("deps/limits",), ["requirements-dev.txt"]),
        (("requirements.txt",), ["requirements.txt"]),
    ],
)
def test_the_manifest_is_the_outermost_file(project, named, manifests):
    project.write({
        "requirements.txt": "-c deps/limits\na==1\n",
        "deps/limits": "b==2\n",
        "requirements-dev.txt": "--requirement=requirements.txt\n",
        "docs/requirements.txt": "-r../requirements-dev.txt\n",
    })  # fmt: skip
    assert details(project, "manifest", requirements_file=named) == manifests


def test_a_named_file_counts_whatever_its_name_or_header(project):
    project.write({"frozen": "# autogenerated by uv\na==1\n", "requirements.txt": "b==2\n"})
    assert details(project, "package", requirements_file=("frozen",)) == ["a"]


def test_includes_that_loop_or_lead_nowhere_and_links(project):
    (project.elsewhere / "outer.txt").write_text("c==3\n")
    project.write(
        {
            "a.txt": "-r b.txt\n-r absent.txt\n-r ../../elsewhere/outer.txt\na==1\n",
            "b.txt": "-r a.txt\nb==2\n",
        }
    )
    (project.root / "requirements.txt").symlink_to("a.txt")
    assert details(project, "package") == ["a", "b"]


def test_what_cannot_be_read_is_named_and_the_rest_is_read(project):
    project.write({"requirements.txt": "a==1\nb==2 c==3\n", "pyproject.toml": "[project\n"})
    searched = Project(project.root, Options())
    assert [mutant.candidate.original for mutant in find_mutants(searched, [OPERATOR])] == ["==1"]
    assert [(skipped.path, skipped.reason[:14]) for skipped in searched.skipped] == [
        ("pyproject.toml", "not valid TOML"),
        ("requirements.txt", "line 2 is not "),
    ]


@given(
    operator=st.sampled_from(["==", "===", " == "]),
    release=st.from_regex(r"([1-9]!)?[0-9]{1,3}(\.[0-9]{1,2}){0,3}", fullmatch=True),
    suffix=st.sampled_from(["", "rc1", ".post2", ".dev0", "+cu118", "b1+cpu.1"]),
    rest=st.sampled_from(["", ",<9999!0", ' ; python_version == "3.11"']),
)
def test_a_relaxed_pin_admits_its_own_version_and_later_ones(operator, release, suffix, rest):
    text = f"a[x]{operator}{release}{suffix}{rest}"
    [pin] = pip_pins(Document("requirements.txt", text), 0, len(text), text)
    relaxed = Requirement(text[: pin.start] + pin.relaxed + text[pin.end :])
    assert relaxed.specifier.contains(release + suffix, prereleases=True) and "10!0" in relaxed.specifier
    assert (relaxed.extras, relaxed.marker) == ({"x"}, Requirement(text).marker)
