import hashlib


def digest_of(secret: str) -> str:
    """256 random bits need no salt, and with no key a token or link outlives a restore under another secret key."""
    return hashlib.sha256(secret.encode()).hexdigest()
