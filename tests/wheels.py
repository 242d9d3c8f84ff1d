"""Tiny packages, so that real resolvers can work without an index."""

import inspect
import zipfile

OFFLINE = "--no-index\n--find-links wheels\n"


def write_wheel(folder, name, version, requires=(), code=""):
    info = f"{name}-{version}.dist-info"
    metadata = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"]
    files = {
        f"{name}.py": f"VERSION = {version!r}\n{code}",
        f"{info}/METADATA": "".join(metadata + [f"Requires-Dist: {other}\n" for other in requires]),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
    return wheel.filename


# A project whose src/study.py needs `moving`, with a build backend of its own.
BACKEND = {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    "backend.py": f"""\
import pathlib, zipfile
{inspect.getsource(write_wheel)}
def build_wheel(folder, *_, **__):
    code = pathlib.Path("src/study.py").read_text()
    return pathlib.Path(write_wheel(pathlib.Path(folder), "study", "1", ["moving==1.0"], code)).name

build_editable = build_wheel
""",
}
