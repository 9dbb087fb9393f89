from importlib.util import find_spec

import pytest

from support.runs import need


@pytest.fixture(scope="session")
def pytorch():
    need(find_spec("torch") and find_spec("triton"), "the kernels extra")
