"""Inputs and outputs that are lists of messages, in OpenAI's or Anthropic's form."""

from eval_assets.conversations.columns import with_replies
from eval_assets.conversations.turns import (
    ToolCall,
    Turn,
    as_plain_text,
    last_reply,
    read_turns,
    readable,
    tools_called,
)

__all__ = ["ToolCall", "Turn", "as_plain_text", "last_reply", "read_turns", "readable", "tools_called", "with_replies"]
