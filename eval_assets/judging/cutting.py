"""Noticing that a server cut a prompt to fit its context. Only the count of tokens in its reply shows it."""

import re

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese.
_SIGN = r"[!-/:-@\[-`{-~]"
_LETTER = rf"[^\s\x00-@\[-`{{-\x7f{_UNSPACED}]"
# Tokenizers split text at least this finely before they look anything up. A sign may join the word after it.
_PIECE = re.compile(rf"{_SIGN}?{_LETTER}{{1,16}}|[0-9]{{1,3}}|{_SIGN}{{1,64}}|[{_UNSPACED}]{{1,3}}")
# A few tokens span pieces, such as "don't".
_SPANNED = 0.1
# No context is this short, so a smaller count is a placeholder.
_SHORTEST_CONTEXT = 128


def least_tokens(text: str) -> int:
    """Fewer tokens than any model's tokenizer makes of this text."""
    return int(_PIECE.subn("", text)[1] * (1 - _SPANNED))


def _is_a_context_size(tokens: int) -> bool:
    """Servers cut to their context or to half of it, give or take a few special tokens."""
    return tokens > 1010 and any((tokens + 4) % step <= 8 for step in (500, 512))


def was_cut(read: int, least: int) -> bool:
    """Whether the server `read` too few tokens. Gateways may only estimate, so an odd count must be far too low."""
    return _SHORTEST_CONTEXT <= read < (least if _is_a_context_size(read) else least / 2)
