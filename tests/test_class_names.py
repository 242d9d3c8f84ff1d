import re
from collections import defaultdict

from support import REPOSITORY


def test_a_public_class_name_has_one_meaning():
    files = defaultdict(list)
    for path in sorted((REPOSITORY / "src").rglob("*.py")):
        for name in re.findall(r"^class ([A-Z]\w*)", path.read_text("utf-8"), re.MULTILINE):
            files[name].append(path.relative_to(REPOSITORY).as_posix())
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}
