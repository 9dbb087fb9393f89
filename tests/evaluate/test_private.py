import pytest

from discover.evaluate.private import is_private


@pytest.mark.parametrize("name", [".env", ".env.local", "prod.env", ".netrc", ".ssh", ".aws", ".git", "Server.PEM"])
def test_names_that_hold_credentials(name):
    assert is_private(name)


@pytest.mark.parametrize("name", ["evaluator.py", "env.py", "keys.csv", ".gitignore", "cacert.pem", "credentials.py"])
def test_ordinary_names(name):
    assert not is_private(name)
