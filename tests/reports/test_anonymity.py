import pytest
from sample_reports import diagnosis_of, invoke, page_of, saved

from mlrepromutate.reports.anonymity import Anonymiser

ANONYMISER = Anonymiser("/home/ada/my study")


@pytest.mark.parametrize(
    "text, shown",
    [
        ('File "/tmp/box/0/home/ada/my study/train.py", line 3', 'File "./train.py", line 3'),
        ("saved to /home/ada/my study/out/a.pt", "saved to ./out/a.pt"),
        ("/home/ada/env/torch/nn.py:3: Warning", "~/env/torch/nn.py:3: Warning"),
        ("home=/Users/ada", "home=~"),
        ("PATH=/scratch/ada/bin:/opt/ada", "PATH=/scratch/USER/bin:/opt/USER"),
        (r"C:\Users\ada\data\a.csv", r"~\data\a.csv"),
    ],
)
def test_folders_that_name_the_user_are_hidden(text, shown):
    assert ANONYMISER.text(text) == shown


@pytest.mark.parametrize(
    "text",
    ["/mnt/datasets/cifar10", r'r"\s+\W*"', "/opt/adam/ada.py", "https://example.org/a/b 1/2 a / b ada"],
)
def test_other_paths_stay(text):
    assert ANONYMISER.text(text) == text


@pytest.mark.parametrize(
    "command, shown",
    [
        ('/home/ada/bin/python a.py --data="/home/ada/x"', '$HOME/bin/python a.py --data="$HOME/x"'),
        ("python -c 'open(\"/home/ada/x\")'", None),
        ("python a.py /home/adam/x /mnt/home/ada/x /home/bob/x", None),
        ("guard record --command 'cat /home/ada/x'", "guard record --command 'cat $HOME/x'"),
    ],
)
def test_a_command_loses_the_home_folder_only_where_it_does_the_same(command, shown):
    assert ANONYMISER.command(command) == (shown or command)


def test_code_stays_as_it_is_and_a_home_folder_in_it_is_pointed_out(tmp_path):
    answer = diagnosis_of(code="load(/home/ada/data)", advice="Look at `/home/ada/a`, not /home/ada/b.")
    page = page_of(answer)
    assert "load(/home/ada/data)" in page and "<code>/home/ada/a</code>, not ~/b." in page
    shown = invoke("report", saved(answer, tmp_path / "a.json"), "--output", tmp_path / "a.html")
    assert "names the folder /home/ada" in shown.output
