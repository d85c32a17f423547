import json
from pathlib import Path

import pytest

from tests import support

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def verify():
    """Returns the exit status, and each kernel's entry by name."""

    def run(*arguments, command=(support.CLANGPASS,), cwd=HERE, **variables):
        done = support.run([*command, "verify", "--json", *arguments], cwd=cwd, check=False, **variables)
        assert done.stdout, done.stderr
        document = json.loads(done.stdout)
        assert (document["format"], document["errors"]) == (1, [])
        return done.returncode, {kernel["name"]: kernel for kernel in document["kernels"]}

    return run
