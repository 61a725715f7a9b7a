import shutil

import pytest
from support import ROOT


@pytest.fixture
def stored(cli, tmp_path, no_figures):
    """The runs of the first release, in the working folder: `scored`, `trained` and `interrupted`."""
    shutil.copytree(ROOT / "tests/released/format1", tmp_path, dirs_exist_ok=True)
