"""Showing the names that a model brings: always as text, and short without becoming alike."""


def printable(text: str) -> str:
    """The text with whatever would steer a terminal (escapes, line breaks, changes of direction) spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
