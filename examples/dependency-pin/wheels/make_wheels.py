"""Writes the two releases of toymetrics that lie beside this file."""

from pathlib import Path
from zipfile import ZipFile, ZipInfo

SOURCE = """\
def accuracy(labels, probabilities):
    return sum(label == (p {comparison} 0.5) for label, p in zip(labels, probabilities)) / len(labels)
"""

for version, comparison in (("1.0", ">"), ("1.1", ">=")):
    info = f"toymetrics-{version}.dist-info"
    files = {
        "toymetrics.py": SOURCE.format(comparison=comparison),
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: toymetrics\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    with ZipFile(Path(__file__).with_name(f"toymetrics-{version}-py3-none-any.whl"), "w") as wheel:
        for path, text in files.items():
            wheel.writestr(ZipInfo(path), text)
