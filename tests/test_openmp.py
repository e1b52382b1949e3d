import os
from types import SimpleNamespace

import pytest

from rarefind.common import openmp


@pytest.mark.parametrize(
    ("platform", "given", "expected"),
    [
        ("darwin", {}, {"KMP_DUPLICATE_LIB_OK": "True", "OMP_NUM_THREADS": "1"}),
        (
            "darwin",
            {"OMP_NUM_THREADS": "4"},
            {"KMP_DUPLICATE_LIB_OK": "True", "OMP_NUM_THREADS": "4"},
        ),
        ("linux", {}, {}),
    ],
)
def test_openmp_is_restrained_on_macos_alone(monkeypatch, platform, given, expected):
    with monkeypatch.context() as patch:
        patch.setattr(openmp, "sys", SimpleNamespace(platform=platform))
        patch.setattr(os, "environ", given)
        openmp.allow_several_openmps()
    assert given == expected
