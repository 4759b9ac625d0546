"""Streamlit reads headings, labels, captions and alerts as Markdown; users' text is not."""

import re

_PUNCTUATION = re.compile(r"([!-/:-@\[-`{-~])")
# Streamlit finds emoji, icons, links and arrows after it has undone the escapes.
_STILL_SPECIAL = re.compile(
    r":(?=[\w+/-]+:|//|material)|www(?=\.)|@|<(?=[-=])|-(?=[->])|[>~](?==)", re.IGNORECASE
)
WORD_JOINER = "\u2060"


def plain(text: object) -> str:
    """Markdown that shows `text` as it is, on one line."""
    line = " ".join(str(text).split())
    return _PUNCTUATION.sub(r"\\\1", _STILL_SPECIAL.sub(rf"\g<0>{WORD_JOINER}", line))
