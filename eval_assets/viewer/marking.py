"""Two outputs side by side, with the words that differ marked."""

import re
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

from markupsafe import Markup

from eval_assets.conversations import read_turns
from eval_assets.display.rendering import templates

# Matching takes quadratic time at worst.
MOST_WORDS = 1_500
# Where less than this share is common, nearly everything would be marked, which tells a reader nothing.
LEAST_ALIKE = 0.3
# A word or a sign, with the space after it. Chinese and Japanese have no spaces, so each character is a word.
_WORD = re.compile(r"(?:[\u3040-\u30ff\u4e00-\u9fff]|[^\W\u3040-\u30ff\u4e00-\u9fff]+|.)\s*", re.DOTALL)


def marked_words(before: str, after: str) -> tuple[Markup, Markup] | None:
    """The two texts as HTML, with `mark` around what only one of them has."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    if max(len(old), len(new)) > MOST_WORDS:
        return None
    matcher = SequenceMatcher(None, [word.strip() for word in old], [word.strip() for word in new])
    if matcher.ratio() < LEAST_ALIKE:
        return None
    steps = matcher.get_opcodes()
    return (
        Markup().join(_run(old[start:end], step) for step, start, end, _, _ in steps),
        Markup().join(_run(new[start:end], step) for step, _, _, start, end in steps),
    )


def _run(words: list[str], step: str) -> str:
    text = "".join(words)
    if step == "equal" or not (core := text.rstrip()):
        return text
    return Markup("<mark>{}</mark>{}").format(core, text[len(core) :])


def marked_outputs(before: str | None, after: str | None) -> tuple[Markup | None, Markup | None]:
    """None for a text that is best shown as it is. Of two conversations, the last turns are marked."""
    texts: Any = templates().get_template("display/texts.html").module
    old, new = read_turns(before), read_turns(after)
    if old and new and (pair := marked_words(old[-1].text, new[-1].text)):
        first, second = ([*t[:-1], replace(t[-1], text=text)] for t, text in zip((old, new), pair, strict=True))
        return texts.conversation(first, whole=True), texts.conversation(second, whole=True)
    if before and after and not (old or new) and (pair := marked_words(before, after)):
        return texts.plain(pair[0], whole=True), texts.plain(pair[1], whole=True)
    return None, None
