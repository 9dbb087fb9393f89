"""The names of files and folders that usually hold credentials."""

import fnmatch
import re

NAMES = (
    *(".env", ".envrc", ".netrc", "_netrc", ".pgpass", ".pypirc", ".npmrc", "pip.conf", ".htpasswd", ".vault-token"),
    *(".git", ".git-credentials", ".hg", ".svn", ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".ray"),
    *(".claude", ".claude.json", ".codex", ".gemini", ".mcp.json", ".secrets", "kubeconfig", "kaggle.json"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "auth_token", "credentials", "credentials.json"),
    *("credentials.toml", "secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml"),
)
_PATTERNS = (
    *(".env*", "*.env", "*.key", "*.pem", "*.p12", "*.pfx", "*.jks", "*.keytab", "*.tfstate"),
    *("client_secret*.json", "service[-_]account*.json", "*api[-_]key", "*api[-_]key.txt", "*api[-_]keys.txt"),
)
_PRIVATE = re.compile("|".join(map(fnmatch.translate, (*NAMES, *_PATTERNS))), re.IGNORECASE)
_PUBLIC = ("cacert.pem", "cert.pem")  # the roots that TLS trusts


def is_private(name: str) -> bool:
    """`name` is one part of a path. A private folder is private with all that it holds."""
    return name not in _PUBLIC and _PRIVATE.match(name) is not None
