"""Inputs and outputs that are lists of messages, in OpenAI's or Anthropic's form."""

from eval_assets.conversations.columns import derived, may_have_conversations, with_replies
from eval_assets.conversations.forms import with_reply
from eval_assets.conversations.graded import SYSTEM_MESSAGE, as_item, for_graders, graded_turns, system_message
from eval_assets.conversations.turns import (
    ToolCall,
    Turn,
    as_plain_text,
    last_reply,
    read_turns,
    readable,
    tools_called,
)

__all__ = [
    "SYSTEM_MESSAGE",
    "ToolCall",
    "Turn",
    "as_item",
    "as_plain_text",
    "derived",
    "for_graders",
    "graded_turns",
    "last_reply",
    "may_have_conversations",
    "read_turns",
    "readable",
    "system_message",
    "tools_called",
    "with_replies",
    "with_reply",
]
