"""Amazon Bedrock's Converse, in the form that boto3 takes."""

import base64
from typing import Any

from toolcrib.core.result import Result
from toolcrib.core.values import to_json
from toolcrib.formats.anthropic import SHARED_LIMITS
from toolcrib.formats.provider import (
    Answers,
    Image,
    Json,
    Offer,
    Provider,
    ToolCall,
    last_marked,
    parts_of,
)
from toolcrib.formats.schemas.dialects import CLAUDE, CLAUDE_STRICT


def _specification(offer: Offer) -> Json:
    return {
        "name": offer.name,
        "description": offer.description or offer.name,  # it may not be empty
        "inputSchema": {"json": offer.schema},
    } | ({"strict": True} if offer.is_strict else {})


def _find_calls(response: Any) -> list[ToolCall]:
    message = response["output"]["message"] if "output" in response else response
    if any("type" in block for block in message["content"]):
        raise LookupError
    is_short = response.get("stopReason") in ("max_tokens", "model_context_window_exceeded")
    return [
        ToolCall(use["toolUseId"], use["name"], use.get("input"), is_cut_off)
        for block, is_cut_off in last_marked(message["content"], is_short)
        if (use := block.get("toolUse")) and use.get("type") != "server_tool_use"
    ]


def _answer(answers: Answers) -> list[Json]:
    blocks = [{"toolResult": {"toolUseId": call.id, **_result(each)}} for call, each in answers]
    return [{"role": "user", "content": blocks}]


def _result(result: Result) -> Json:
    content = list(map(_block, parts_of(result) or [""]))
    # Not every model takes a status, so a success goes without.
    return {"content": content} if result.ok else {"content": content, "status": "error"}


def _block(part: str | Image) -> Json:
    if isinstance(part, str):
        return {"text": part if part.strip() else to_json(part)}  # blank text is refused
    source = {"bytes": base64.b64decode(part.base64)}
    return {"image": {"format": part.media_type.removeprefix("image/"), "source": source}}


# Claude's rules are the narrowest known among Bedrock's models.
CONVERSE = Provider(
    lambda offers: [{"toolSpec": _specification(each)} for each in offers],
    _find_calls,
    _answer,
    CLAUDE,
    CLAUDE_STRICT,
    shared_limits=SHARED_LIMITS,
)
