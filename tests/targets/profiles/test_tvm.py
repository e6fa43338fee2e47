"""What TVM must do beyond the op cases. Each model is compiled once, and run at all its sizes."""

import pytest
from harness import check
from targets.profiles.models import MODELS


@pytest.mark.parametrize("name", MODELS)
def test_one_compile_serves_every_size(name):
    check(MODELS[name], "tvm")
