#!/usr/bin/env python3
"""Check a JSON body against a provider's official SDK types and its wire rules, offline.

Usage: check_request.py <provider> <file.json>...

`gemini` means Gemini 3 and later, `gemini-2` the 2.x models. For `mcp` (2026-07-28) and
`mcp-legacy` (2025-11-25) the file holds the `result` of tools/list or tools/call.
Inline media is opened: images with Pillow, PDFs with PDFium, and sound by its signature. Model-specific
rules and signature contents are not checked.
Prints one `file: [rule] detail` line per problem. Exit status: 0 accepted, 1 rejected, 2 bad usage.
"""

import base64
import io
import json
import re
import sys
import warnings
from collections import abc, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

import pypdfium2  # type: ignore[import-untyped]
from PIL import Image
from pydantic import TypeAdapter, ValidationError
from typing_extensions import get_type_hints, is_typeddict

Json = dict[str, Any]
Problems = Iterator[str]
MIB = 1 << 20
Image.MAX_IMAGE_PIXELS = None
hints = cache(partial(get_type_hints, include_extras=True))


class WrongShape(Exception):
    """The body does not fit the SDK types, so the other rules cannot be applied."""


def require_shape(found: list[str]) -> None:
    if found:
        raise WrongShape(found)


def need(ok: object, rule: str, detail: str) -> list[str]:
    return [] if ok else [f"[{rule}] {detail}"]


def mismatches(value: Any, hint: Any, path: str = "$") -> list[str]:
    """Match JSON against an SDK annotation eagerly, with no coercion and no unknown keys."""
    origin, args = get_origin(hint), get_args(hint)
    if origin in (Required, NotRequired, Annotated):
        return mismatches(value, args[0], path)
    if origin in (Union, UnionType):
        tries = [mismatches(value, arg, path) for arg in args]
        wrong_variant = (f"{path}:", f"{path}.type:", f"{path}.role:")
        return min(tries, key=lambda found: (sum(f.startswith(wrong_variant) for f in found), len(found)))
    if is_typeddict(hint) and isinstance(value, dict):
        fields = hints(hint)
        found = [f"{path}.{k}: missing" for k, h in fields.items() if get_origin(h) is Required and k not in value]  # type: ignore[comparison-overlap]
        for key, item in value.items():
            found += mismatches(item, fields[key], f"{path}.{key}") if key in fields else [f"{path}.{key}: unknown key"]
        return found
    if origin in (dict, abc.Mapping) and isinstance(value, dict):
        return [m for key, item in value.items() for m in mismatches(item, args[1], f"{path}.{key}")]
    is_array = origin in (list, abc.Iterable, abc.Sequence) or getattr(origin, "__name__", "") == "SequenceNotStr"
    if is_array and isinstance(value, list):
        return [m for i, item in enumerate(value) for m in mismatches(item, args[0], f"{path}[{i}]")]
    literal = origin is Literal and any(type(arg) is type(value) and arg == value for arg in args)
    ok = literal or hint in (object, Any, type(value)) or (hint is float and type(value) is int)
    return [] if ok else [f"{path}: unexpected {value!r:.60}"]


def model_mismatches(value: Any, model: Any, **options: Any) -> list[str]:
    """Validate against a pydantic SDK type, using wire names only; unknown enum values fail."""
    try:
        with warnings.catch_warnings(action="error", category=UserWarning):
            TypeAdapter(model).validate_json(json.dumps(value), by_alias=True, by_name=False, **options)
    except ValidationError as error:
        return [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()]
    except (UserWarning, AttributeError) as error:  # google-genai's reactions to a bad enum value.
        return [f"invalid enum value: {error}"]
    return []


def objects(value: Any, skip: tuple[str, ...] = ()) -> Iterator[Json]:
    """Yield every object in a JSON value, without entering the keys in `skip`."""
    if isinstance(value, dict):
        yield value
        value = [item for key, item in value.items() if key not in skip]
    for item in value if isinstance(value, list) else []:
        yield from objects(item, skip)


def pluck(nodes: Iterable[Json], key: str, kind: str | None = None) -> list[Any]:
    """Collect `key` from the nodes that have it, optionally only from those whose type is `kind`."""
    return [node[key] for node in nodes if key in node and kind in (None, node.get("type"))]


def subschemas(schema: Any) -> Iterator[Json]:
    if isinstance(schema, dict):
        yield schema
        named = [s for key in ("properties", "$defs", "definitions") for s in schema.get(key, {}).values()]
        listed = [s for key in ("anyOf", "oneOf", "allOf", "prefixItems") for s in schema.get(key, [])]
        for child in (*named, *listed, schema.get("items"), schema.get("additionalProperties")):
            yield from subschemas(child)


def check_tools(tools: list[tuple[str, Any]], pattern: str, root_unions: bool = False) -> Problems:
    yield from need(len({name for name, _ in tools}) == len(tools), "name", "duplicate tool names")
    for name, schema in tools:
        yield from need(re.fullmatch(pattern, name), "name", f"{name!r} does not match {pattern}")
        if schema is not None:
            yield from need(schema.get("type") == "object", "schema", f"{name}: root type must be object")
            unions = schema.keys() & {"anyOf", "oneOf", "allOf"}
            yield from need(root_unions or not unions, "schema", f"{name}: {unions} at the root")


def check_strict(schema: Any, banned: set[str], all_required: bool) -> Problems:
    for node in subschemas(schema):
        yield from need(not node.keys() & banned, "strict", f"unsupported {sorted(node.keys() & banned)}")
        if "object" in node.get("type", ""):
            yield from need(node.get("additionalProperties") is False, "strict", "additionalProperties must be false")
            optional = node.get("properties", {}).keys() - set(node.get("required", []))
            yield from need(not (all_required and optional), "strict", f"not required: {sorted(optional)}")


def check_images(body: Json, images: abc.Sequence[tuple[str | None, str]], gif: bool = True, **limits: int) -> Problems:
    """Check (declared type, base64) pairs. Limits: request bytes, count, encoded length, side, 32 px patches."""
    limit = defaultdict(lambda: sys.maxsize, limits)
    size = len(json.dumps(body, separators=(",", ":"), ensure_ascii=False).encode())
    yield from need(size <= limit["request"], "size", f"body of {size} bytes exceeds {limit['request']}")
    yield from need(len(images) <= limit["count"], "count", f"{len(images)} images exceed {limit['count']}")
    for i, (declared, data) in enumerate(images):
        yield from need(len(data) <= limit["encoded"], "size", f"image {i}: base64 longer than {limit['encoded']}")
        try:
            image = Image.open(io.BytesIO(base64.b64decode(data, validate=True)))
            image.load()
        except (ValueError, OSError, SyntaxError) as error:
            yield f"[image] image {i}: not bare base64 of a complete image ({type(error).__name__})"
            continue
        actual = "image/jpeg" if image.format == "MPO" else image.get_format_mimetype()
        yield from need(declared in (None, actual), "mime", f"image {i}: declared {declared}, bytes are {actual}")
        accepted = actual in ("image/png", "image/jpeg", "image/webp") or (gif and actual == "image/gif")
        yield from need(accepted, "mime", f"image {i}: {actual} is not accepted")
        patches = -(-image.width // 32) * -(-image.height // 32)
        fits = max(image.size) <= limit["side"] and patches <= limit["patches"]
        yield from need(fits, "pixels", f"image {i}: {image.width}x{image.height} is too large")


def check_documents(
    documents: abc.Sequence[tuple[str, str]], pages: int = sys.maxsize, size: int = 50_000_000
) -> Problems:
    """Check (declared type, base64) pairs. The limits on pages and bytes are for all of them together."""
    total_pages = total_size = 0
    for i, (declared, data) in enumerate(documents):
        yield from need(declared == "application/pdf", "mime", f"document {i}: {declared} is not accepted")
        try:
            raw = base64.b64decode(data, validate=True)
            pdf = pypdfium2.PdfDocument(raw)
        except (ValueError, pypdfium2.PdfiumError) as error:
            yield f"[document] document {i}: not bare base64 of a PDF that opens ({error})"
            continue
        yield from need(
            pypdfium2.raw.FPDF_GetSecurityHandlerRevision(pdf) == -1, "document", f"document {i}: encrypted"
        )
        total_pages += len(pdf)
        total_size += len(raw)
    yield from need(total_pages <= pages, "count", f"{total_pages} pages exceed {pages}")
    yield from need(total_size <= size, "size", f"documents of {total_size} bytes exceed {size}")


SOUND_SIGNATURES = {
    "wav": rb"RIFF....WAVE", "mpeg": rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]", "mp4": rb"....ftyp", "ogg": rb"OggS",
    "webm": rb"\x1a\x45\xdf\xa3", "aiff": rb"FORM....AIF", "aac": rb"\xff[\xf0\xf1\xf8\xf9]", "flac": rb"fLaC",
}  # fmt: skip


def check_sounds(sounds: abc.Sequence[tuple[str, str]], formats: str) -> Problems:
    """Check (declared type or format, base64) pairs against the formats that the API takes."""
    for i, (declared, data) in enumerate(sounds):
        name = declared.removeprefix("audio/").replace("mp3", "mpeg")
        if name not in formats.split():
            yield f"[mime] sound {i}: {declared} is not accepted"
            continue
        try:
            is_it = re.match(SOUND_SIGNATURES[name], base64.b64decode(data, validate=True), re.DOTALL)
        except ValueError:
            is_it = None
        yield from need(is_it, "audio", f"sound {i}: not bare base64 of {declared}")


def split_data_url(url: str) -> tuple[str, str]:
    header, _, data = url.partition(";base64,")
    return header.removeprefix("data:")[:100], data


def check_files(files: list[Json]) -> Problems:
    """Check OpenAI's inline files, whose type it reads from their name."""
    inline = [file for file in files if "file_data" in file]
    yield from need(
        all(f.get("filename", "").lower().endswith(".pdf") for f in inline), "name", "a file needs a PDF's name"
    )
    yield from check_documents([split_data_url(file["file_data"]) for file in inline])


def check_pairs(turns: list[tuple[list[Any], list[Any]]], ordered: bool = False) -> Problems:
    """Given (calls, results) per turn, require each turn to answer exactly the previous turn's calls."""
    pending: list[Any] = []
    for i, (calls, results) in enumerate([*turns, ([], [])]):
        ok = results == pending if ordered else sorted(results) == sorted(pending)
        yield from need(ok, "pairing", f"turn {i}: expected results for {pending}, found {results}")
        yield from need(ordered or len(set(calls)) == len(calls), "pairing", f"turn {i}: duplicate call ids")
        pending = calls


def tool_message_turns(messages: list[Json], call_key: Callable[[Json], Any], result_key: str) -> list[Any]:
    """Build turns for formats with a `tool` role, where a run of tool messages is one turn."""
    turns: list[tuple[list[Any], list[Any]]] = []
    for message in messages:
        if message["role"] != "tool":
            turns.append(([call_key(call) for call in message.get("tool_calls") or []], []))
        elif turns and turns[-1][1]:
            turns[-1][1].append(message.get(result_key))
        else:
            turns.append(([], [message.get(result_key)]))
    return turns


def anthropic(body: Json) -> Problems:
    from anthropic.types.message_create_params import MessageCreateParams

    if isinstance(body.get("thinking"), dict):  # `block_binding` is a beta field, absent from the stable types.
        body = {**body, "thinking": {k: v for k, v in body["thinking"].items() if k != "block_binding"}}
    require_shape(mismatches(body, MessageCreateParams))
    tools = [tool for tool in body.get("tools", []) if "input_schema" in tool]
    yield from check_tools([(t["name"], t["input_schema"]) for t in tools], r"[a-zA-Z0-9_-]{1,128}")
    for name in (name for tool in tools for name in tool["input_schema"].get("properties", {})):
        yield from need(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name), "name", f"parameter name {name!r:.80}")
    banned = {"oneOf", "minimum", "maximum", "multipleOf", "minLength", "maxLength", "maxItems", "uniqueItems"}
    for tool in (t for t in tools if t.get("strict")):
        yield from check_strict(tool["input_schema"], banned, all_required=False)
    turns: list[list[Json]] = []
    for _, run in groupby(body["messages"], key=lambda m: m["role"]):  # The API merges same-role neighbours.
        contents = [m["content"] for m in run]
        yield from need(all(contents), "empty", "message without content")
        turns.append([b for c in contents for b in ([{"type": "text", "text": c}] if isinstance(c, str) else c)])
    yield from check_pairs([(pluck(t, "id", "tool_use"), pluck(t, "tool_use_id", "tool_result")) for t in turns])
    for turn in turns:
        others = [b["type"] != "tool_result" for b in turn]
        yield from need(others == sorted(others), "order", "tool_result blocks must come first")
    blocks = list(objects(turns, skip=("input",)))
    yield from need(all(t.strip() for t in pluck(blocks, "text", "text")), "empty", "blank text block")
    for block in (b for b in blocks if b.get("is_error") or b.get("status") == "failed"):
        content = block.get("content")
        text_only = content and (isinstance(content, str) or all(b["type"] == "text" for b in content))
        yield from need(text_only, "error", "an error result must hold text, and only text")
    images = [(s["media_type"], s["data"]) for s in pluck(blocks, "source", "image") if s["type"] == "base64"]
    side = 3000 if len(pluck(blocks, "source", "image")) > 20 else 8000
    yield from check_images(body, images, encoded=10 * MIB, side=side, count=600, request=128 * MIB)
    sources = [s for s in pluck(blocks, "source", "document") if s["type"] == "base64"]
    yield from check_documents([(s["media_type"], s["data"]) for s in sources], pages=100, size=128 * MIB)


def anthropic_vertex(body: Json) -> Problems:
    """Claude on Vertex, where the model is in the path and the version in the body."""
    yield from need("model" not in body, "type", "Vertex takes the model in the path")
    yield from need(body.get("anthropic_version"), "type", "Vertex needs anthropic_version")
    yield from anthropic({"model": "m"} | {k: v for k, v in body.items() if k != "anthropic_version"})


def openai_common(body: Json, functions: list[Json], urls: list[str], name_length: int) -> Problems:
    yield from check_tools([(f["name"], f.get("parameters")) for f in functions], f"[a-zA-Z0-9_-]{{1,{name_length}}}")
    for function in (f for f in functions if f.get("strict")):
        yield from check_strict(function.get("parameters"), {"oneOf", "allOf", "not", "if"}, all_required=True)
    images: list[tuple[str | None, str]] = []
    for url in urls:
        if match := re.fullmatch(r"data:([\w/.+-]+);base64,(.*)", url, re.DOTALL):
            images.append((match[1], match[2]))
        yield from need(match or url.startswith(("http://", "https://")), "image", f"{url!r:.40} is not a URL")
        yield from need(len(url) <= 20 * MIB, "size", "image URL longer than 20 MiB")
    yield from check_images(body, images, patches=30_000, count=1500, request=512 * MIB)


def openai_responses(body: Json) -> Problems:
    from openai.types.responses.response_create_params import ResponseCreateParams

    require_shape(mismatches(body, ResponseCreateParams))
    items = body["input"] if isinstance(body.get("input"), list) else []
    stateful = body.get("previous_response_id") or body.get("conversation")
    pending: list[str] = []
    for item in items:
        kind, call_id = item.get("type"), item.get("call_id")
        if kind == "function_call":
            pending.append(call_id)
        elif kind == "function_call_output" and call_id in pending:
            pending.remove(call_id)
        elif kind == "function_call_output":
            yield from need(stateful and call_id, "pairing", f"output for {call_id} has no open call before it")
        elif kind == "reasoning" and body.get("store") is False:
            yield from need(item.get("encrypted_content"), "signature", "store=false needs encrypted_content")
    yield from need(not pending, "pairing", f"no output for {pending}")
    yield from check_files([block for block in objects(items) if block.get("type") == "input_file"])
    sounds = [split_data_url(url) for url in pluck(objects(items), "audio_url", "input_audio")]
    yield from check_sounds(sounds, "wav mpeg mp4 webm ogg")
    urls = [url for url in pluck(objects(items), "image_url", "input_image") if url is not None]
    yield from openai_common(body, [t for t in body.get("tools", []) if t["type"] == "function"], urls, 128)


def openai_chat(body: Json) -> Problems:
    from openai.types.chat.completion_create_params import CompletionCreateParams

    require_shape(mismatches(body, CompletionCreateParams))
    yield from check_pairs(tool_message_turns(body["messages"], lambda call: call["id"], "tool_call_id"))
    yield from check_files(pluck(objects(body["messages"]), "file", "file"))
    sounds = pluck(objects(body["messages"]), "input_audio", "input_audio")
    yield from check_sounds([(sound["format"], sound["data"]) for sound in sounds], "wav mpeg")
    urls = [image["url"] for image in pluck(objects(body["messages"]), "image_url", "image_url")]
    yield from openai_common(body, pluck(body.get("tools", []), "function"), urls, 64)


def openai_compatible(body: Json) -> Problems:
    """Chat Completions, with the reasoning state that other servers add to assistant turns and want back."""
    body = json.loads(json.dumps(body))
    for message in (m for m in body.get("messages", []) if m.get("role") == "assistant"):
        for node in (message, *message.get("tool_calls", [])):
            for key in ("extra_content", "reasoning", "reasoning_content", "reasoning_details"):
                node.pop(key, None)
    yield from openai_chat(body)


def ollama(body: Json) -> Problems:
    """Ollama's own API. Its server also reads `truncate`, `shift` and the ids of calls, which its SDK lacks."""
    from ollama import Message, Options, Tool
    from ollama._types import ChatRequest

    def unknown(node: Json, model: Any, *also: str) -> list[str]:
        return [f"{key}: unknown key" for key in node.keys() - model.model_fields.keys() - set(also)]

    messages, functions = body["messages"], pluck(body.get("tools", []), "function")
    found = unknown(body, ChatRequest, "truncate", "shift") + unknown(body.get("options", {}), Options)
    for message in messages:
        found += unknown(message, Message, "tool_call_id") + model_mismatches({**message, "images": []}, Message)
    require_shape(found + model_mismatches(body.get("tools", []), list[Tool]))
    yield from need(body.get("truncate") is False, "loss", "without truncate: false, old messages are dropped")
    yield from check_tools([(f["name"], f["parameters"]) for f in functions], r"[a-zA-Z0-9_-]{1,64}")
    turns = tool_message_turns(messages, lambda call: call["id"], "tool_call_id")
    # One result may take several messages.
    yield from check_pairs([(calls, [key for key, _ in groupby(results)]) for calls, results in turns])
    yield from check_images(body, [(None, data) for m in messages for data in m.get("images", [])], gif=False)


def camel(value: Any) -> Any:
    """Respell Gemini's field names in camelCase (it reads both), leaving payloads and schemas alone."""
    if not isinstance(value, dict):
        return [camel(item) for item in value] if isinstance(value, list) else value
    renamed = {re.sub(r"_(.)", lambda m: m[1].upper(), key): item for key, item in value.items()}
    return {
        k: v if k in ("args", "response", "parameters") or k.endswith("Schema") else camel(v)
        for k, v in renamed.items()
    }


def gemini(body: Json, modern: bool) -> Problems:
    from google.genai import types as t

    body = camel(body)
    fields = {
        "contents": list[t.Content], "systemInstruction": t.Content, "tools": list[t.Tool], "cachedContent": str,
        "toolConfig": t.ToolConfig, "generationConfig": t.GenerationConfig, "safetySettings": list[t.SafetySetting],
    }  # fmt: skip
    found = [f"{k}: unknown key" for k in body.keys() - fields] + ([] if body.get("contents") else ["no contents"])
    require_shape(found + [f"{k}.{m}" for k in body.keys() & fields for m in model_mismatches(body[k], fields[k])])
    functions = [f for tool in body.get("tools", []) for f in tool.get("functionDeclarations", [])]
    tools = [(f.get("name", ""), f.get("parametersJsonSchema")) for f in functions]
    yield from check_tools(tools, r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}", root_unions=True)
    yield from need(
        not any(f.keys() >= {"parameters", "parametersJsonSchema"} for f in functions), "schema", "two schemas"
    )
    contents = [(c.get("role", "user"), c.get("parts", [])) for c in body["contents"]]
    ids = [[[(f.get("name"), f.get("id")) for f in pluck(parts, key)] for key in ("functionCall", "functionResponse")]
           for _, parts in contents]  # fmt: skip
    yield from check_pairs([(calls, results) for calls, results in ids], ordered=True)
    start = max((i for i, (role, _) in enumerate(contents) if role == "user" and not ids[i][1]), default=0)
    for i, (role, parts) in enumerate(contents):
        yield from need(
            role in ("user", "model") and parts, "type", f"content {i}: needs role user or model, and parts"
        )
        first = next((p for p in parts if "functionCall" in p), None)
        if modern and first and i >= start:
            yield from need(first.get("thoughtSignature"), "signature", f"content {i}: first call has no signature")
        for result in pluck(parts, "functionResponse"):
            yield from need("response" in result, "type", "functionResponse.response is required")
            yield from need(modern or not result.get("parts"), "placement", "nested parts need Gemini 3 or later")
            nested = pluck(pluck(result.get("parts", []), "inlineData"), "mimeType")
            yield from need(not any(t.startswith("audio/") for t in nested), "placement", "sound inside a result")
            names = pluck(pluck(result.get("parts", []), "inlineData"), "displayName")
            for ref in pluck(objects(result.get("response")), "$ref"):
                yield from need(ref in names, "ref", f"$ref {ref!r} names no part")
    blobs = pluck(objects(body["contents"], skip=("args", "response")), "inlineData")
    files = [(b.get("mimeType", ""), b.get("data", "").replace("-", "+").replace("_", "/")) for b in blobs]
    yield from check_documents([file for file in files if file[0].startswith("application/")], pages=1000)
    # The last two are from cloud.google.com/vertex-ai/generative-ai/docs/multimodal/audio-understanding.
    sound_formats = "wav mpeg aiff aac ogg flac mp4 webm"
    yield from check_sounds([file for file in files if file[0].startswith("audio/")], sound_formats)
    images = [file for file in files if not file[0].startswith(("application/", "audio/"))]
    yield from check_images(body, images, gif=False, count=3600, request=100 * MIB)


def mcp(body: Json, revision: str) -> Problems:
    from mcp_types.methods import SERVER_RESULTS

    model: Any = SERVER_RESULTS["tools/list" if "tools" in body else "tools/call", revision]
    model = (get_args(model) or [model])[0]  # The complete result, not the input-required one.
    known = {field.alias or name for name, field in model.model_fields.items()}
    require_shape(model_mismatches(body, model, strict=True) + [f"{key}: unknown key" for key in body.keys() - known])
    tools = [(t["name"], t["inputSchema"]) for t in body.get("tools", [])]
    yield from check_tools(tools, r"[a-zA-Z0-9_.-]{1,128}", root_unions=True)
    images = [(b["mimeType"], b["data"]) for b in body.get("content", []) if b["type"] == "image"]
    yield from check_images(body, images, request=16 * MIB)  # The default message cap of rmcp clients.


PROVIDERS: dict[str, Callable[[Json], Problems]] = {
    "anthropic": anthropic,
    "anthropic-vertex": anthropic_vertex,
    "openai-responses": openai_responses,
    "openai-chat": openai_chat,
    "openai-compatible": openai_compatible,
    "ollama": ollama,
    "gemini": partial(gemini, modern=True),
    "gemini-2": partial(gemini, modern=False),
    "mcp": partial(mcp, revision="2026-07-28"),
    "mcp-legacy": partial(mcp, revision="2025-11-25"),
}


def check(provider: str, body: Any) -> list[str]:
    """Return every problem found in `body`; an empty list means it is accepted."""
    try:
        return list(PROVIDERS[provider](body)) if isinstance(body, dict) else ["[type] the body must be an object"]
    except WrongShape as error:
        return [f"[type] {line:.200}" for line in error.args[0]]
    except (AttributeError, KeyError, TypeError) as error:  # A wrong value where the SDK types allow anything.
        return [f"[malformed] {error!r}"]


def check_file(provider: str, path: Path) -> list[str]:
    try:
        return check(provider, json.loads(path.read_bytes()))
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        return [f"[malformed] not JSON: {error}"]


def main(argv: list[str]) -> int:
    paths = [Path(name) for name in argv[1:]]
    if not paths or argv[0] not in PROVIDERS or not all(path.is_file() for path in paths):
        print(f"usage: check_request.py <{'|'.join(PROVIDERS)}> <file.json>...", file=sys.stderr)
        return 2
    problems = [f"{path.name}: {problem}" for path in paths for problem in check_file(argv[0], path)]
    print("\n".join(problems) or "ok")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
