"""The family of a well-known model, from its name."""

import re

# The first match counts, so open models come before the vendors that share their prefixes.
_FAMILIES = {
    "deepseek": r"deepseek",
    "qwen": r"qwen|qwq",
    "meta": r"llama(?![_.-]?cpp)",
    "mistral": r"mistral|mixtral|ministral|codestral",
    "anthropic": r"claude",
    "google": r"gemini|gemma",
    "xai": r"grok",
    "microsoft": r"phi-?\d",
    "openai": r"(?:chat)?gpt-?(?:[3-9]|oss)|o[134](?:-|$)",
}


def family_of(model: str | None) -> str | None:
    name = (model or "").lower()
    return next((family for family, pattern in _FAMILIES.items() if re.search(f"(?<![a-z])(?:{pattern})", name)), None)
