"""Text from users' files, made safe to show."""

import re

# Control characters, and those that turn the direction of what follows.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str, keep: str = "") -> str:
    """With each such character spelled out, as in \\x1b, unless it is among `keep`."""
    return _UNSAFE.sub(lambda found: found[0] if found[0] in keep else repr(found[0])[1:-1], text)
