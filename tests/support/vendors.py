"""How each server that docs/judges.md shows treats a request, for a JudgeServer's `answer`. Every verdict is a pass."""

from support.judge_server import Raw, Says, error, verdict

TEXT = verdict("pass").text


def _chat(content, **usage):
    usage = {"prompt_tokens": 200, "completion_tokens": 20} | usage
    return Raw(
        200, {"model": "m", "choices": [{"finish_reason": "stop", "message": {"content": content}}], "usage": usage}
    )


def openai(request):
    if "max_tokens" in request.body:
        message = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
        return error(400, message, param="max_tokens")
    return verdict("pass") if "max_completion_tokens" in request.body else error(500)


def anthropic(request):
    return verdict("pass") if "anthropic-version" in request.headers and request.body["max_tokens"] else error(400)


def azure_dated(request):
    if "Authorization" in request.headers or "api-key" not in request.headers:
        return error(401)
    return openai(request) if request.query.get("api-version") else error(404, "Resource not found")


def gemini(request):
    if "store" in request.body:
        message = 'Invalid JSON payload received. Unknown name "store": Cannot find field.'
        return Raw(400, [{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}])
    if {"max_tokens", "max_completion_tokens"} <= set(request.body):
        return error(400, "max_tokens and max_completion_tokens cannot both be set")
    return _chat(TEXT, total_tokens=520)


def openrouter(request):
    if request.number % 7 == 0:
        choice = {"finish_reason": "error", "message": {"content": ""}, "error": {"code": 502, "message": "Down."}}
        return Raw(200, {"choices": [choice]})
    return Says(f"```json\n{TEXT}\n```")


def mistral(request):
    if extra := [name for name in request.body if name not in ("model", "messages", "response_format", "max_tokens")]:
        detail = [{"type": "extra_forbidden", "loc": ["body", name]} for name in extra]
        return Raw(422, {"object": "error", "message": {"detail": detail}})
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    return _chat([thinking, {"type": "text", "text": TEXT}]) if "max_tokens" in request.body else error(500)


def vllm(request):
    return Says(f"The template opened this thinking.\n</think>\n\n{TEXT}")


def ollama(request, context=4096):
    tokens = len(request.prompt) // 4
    read = tokens if tokens <= context else context // 2 + 2
    return verdict("pass", input_tokens=read) if "max_tokens" in request.body else error(500)


VENDORS = {"azure": openai} | {
    vendor.__name__: vendor for vendor in (openai, anthropic, azure_dated, gemini, openrouter, mistral, vllm, ollama)
}
