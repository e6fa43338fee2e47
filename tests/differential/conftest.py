from collections.abc import Callable

import pytest
from harness import Case
from harness.reference import Reference


@pytest.fixture(scope="session")
def shared_reference(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., Reference]:
    """Keeps the last one, since the tests of one case follow each other, on a worker too."""
    last: dict[str, Reference] = {}

    def reference(key: str, case: Case, kind: type[Reference] = Reference) -> Reference:
        if key not in last:
            last.clear()
            last[key] = kind(case, tmp_path_factory.mktemp("source"))
        return last[key]

    return reference
