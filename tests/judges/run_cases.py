#!/usr/bin/env python3
"""Hold the checker to its rules, with one good request for each API and a table of changes to it.

A case in cases/changes.tsv has one or more rows, each of which sets or removes the value at a JSON pointer. A last step
of `+N` inserts before item N. `good*` must be accepted, and `bad-<rule>-<what>` must break that rule and no other.
Pictures stand as `$PNG`, `$JPEG`, `$GIF`, `$HALF_PNG` or `$PNG_<width>x<height>`. Other bodies are built here.
"""

import base64
import io
import json
import re
import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import pypdfium2  # type: ignore[import-untyped]
from check_request import MIB, Json, check
from PIL import Image

CASES = Path(__file__).parent / "cases"
BASE64_LIMITS = {"anthropic": 10, "openai-responses": 20, "openai-chat": 20, "mcp": 16}


def picture(placeholder: re.Match[str]) -> str:
    file = io.BytesIO()
    size = (int(placeholder["width"] or 8), int(placeholder["height"] or 8))
    Image.new("L", size).save(file, placeholder["format"])
    data = file.getvalue()
    return base64.b64encode(data[: len(data) * 2 // 3] if placeholder["half"] else data).decode()


def with_pictures(text: str) -> str:
    return re.sub(r"\$(?P<half>HALF_)?(?P<format>PNG|JPEG|GIF)(_(?P<width>\d+)x(?P<height>\d+))?", picture, text)


def good(provider: str) -> str:
    return with_pictures((CASES / f"{provider}.json").read_text())


def changed(provider: str, changes: list[list[str]]) -> str:
    body = json.loads(good(provider))
    for pointer, value in changes:
        *steps, last = pointer.split("/")[1:]
        parent = body
        for step in steps:
            parent = parent[int(step) if isinstance(parent, list) else step]
        key = int(last) if isinstance(parent, list) else last
        if value == "REMOVE":
            del parent[key]
        elif last.startswith("+"):
            parent.insert(key, json.loads(with_pictures(value)))
        else:
            parent[key] = json.loads(with_pictures(value))
    return json.dumps(body)


def wide_images(count: int) -> str:
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "$PNG_3001x1"}}
    return changed("anthropic", [["/messages/2/content/0/content", json.dumps([image] * count)]])


def padded(text: str, length: int) -> str:
    """Grow the PNG in `text` to `length` base64 characters by appending zero bytes."""
    png = re.findall(r"iVBOR[A-Za-z0-9+/=]+", text)[0]
    return text.replace(png, base64.b64encode(base64.b64decode(png).ljust(length // 4 * 3, b"\0")).decode())


def blank_pdf(pages: int) -> bytes:
    pdf, file = pypdfium2.PdfDocument.new(), io.BytesIO()
    for _ in range(pages):
        pdf.new_page(100, 100)
    pdf.save(file)
    return file.getvalue()


def with_file(provider: str, mime: str, file: bytes) -> Json:
    """A body whose one message is `file`."""
    data = base64.b64encode(file).decode()
    url, is_sound = f"data:{mime};base64,{data}", mime.startswith("audio/")
    if provider == "gemini":
        return {"contents": [{"role": "user", "parts": [{"inlineData": {"mimeType": mime, "data": data}}]}]}
    named = {"filename": "a.pdf", "file_data": url}
    block: Json
    if provider == "openai-responses":
        block = {"type": "input_audio", "audio_url": url} if is_sound else {"type": "input_file", **named}
        return {"model": "m", "input": [{"role": "user", "content": [block]}]}
    if provider == "anthropic":
        block = {"type": "document", "source": {"type": "base64", "media_type": mime, "data": data}}
    elif is_sound:
        block = {"type": "input_audio", "input_audio": {"format": mime.removeprefix("audio/"), "data": data}}
    else:
        block = {"type": "file", "file": named}
    return {"model": "m", "max_tokens": 1, "messages": [{"role": "user", "content": [block]}]}


def file_cases() -> Iterator[tuple[str, str, Json]]:
    for provider in ("anthropic", "openai-responses", "openai-chat", "gemini"):
        yield provider, "good-pdf", with_file(provider, "application/pdf", blank_pdf(2))
        yield provider, "bad-document-damaged", with_file(provider, "application/pdf", b"%PDF-1.7 nothing")
    yield "anthropic", "bad-count-pages", with_file("anthropic", "application/pdf", blank_pdf(101))
    for provider in ("openai-responses", "openai-chat", "gemini"):
        yield provider, "good-sound", with_file(provider, "audio/wav", b"RIFF\0\0\0\0WAVE")
        yield provider, "bad-audio-mislabelled", with_file(provider, "audio/wav", b"OggS")
    yield "openai-responses", "bad-mime-flac", with_file("openai-responses", "audio/flac", b"fLaC")
    yield "gemini", "bad-mime-amr", with_file("gemini", "audio/amr", b"#!AMR")


def cases() -> Iterator[tuple[str, str, str]]:
    for provider, name, body in file_cases():
        yield provider, name, json.dumps(body)
    for path in sorted(CASES.glob("*.json")):
        yield path.stem, "good", good(path.stem)
    rows = [line.split("\t") for line in (CASES / "changes.tsv").read_text().splitlines()[1:]]
    for (provider, name), changes in groupby(rows, key=lambda row: row[:2]):
        yield provider, name, changed(provider, [row[2:] for row in changes])
    yield "anthropic", "good-20_wide_images", wide_images(20)
    yield "anthropic", "bad-pixels-21_wide_images", wide_images(21)
    for provider, limit in BASE64_LIMITS.items():
        yield provider, "good-under_size_limit", padded(good(provider), limit * MIB - 1024)
        yield provider, "bad-size-over_limit", padded(good(provider), limit * MIB + 4)


def main() -> int:
    outcomes = []
    for provider, name, text in cases():
        problems = check(provider, json.loads(text))
        expected = {name.split("-")[1]} if name.startswith("bad-") else set()
        outcomes.append({line[1 : line.index("]")] for line in problems} == expected)
        if not outcomes[-1] or "-v" in sys.argv:
            print("pass" if outcomes[-1] else "FAIL", f"{provider}/{name}", problems[:2])
    print(f"{sum(outcomes)} of {len(outcomes)} cases behave as named")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
