"""Sends the second request of `programs/converse.rs` with a cloud's official SDK, set up by the environment."""

import base64
import json
import os
import sys
from pathlib import Path

import anthropic
import openai
from google import genai
from google.genai import types
from google.oauth2.credentials import Credentials

HOST, MODEL = sys.argv[1].split("/")
PICTURE = (Path(__file__).parents[2] / "docs/images/cat.png").read_bytes()
BASE64 = base64.b64encode(PICTURE).decode()
DATA_URL = f"data:image/png;base64,{BASE64}"
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}
SHOT = {"name": "shot", "description": "Takes a picture."}
ARGUMENTS = json.dumps({"n": 1}, separators=(",", ":"))
# With a token in hand, no SDK looks for a metadata service.
GOOGLE_TOKEN = os.environ.get("CLOUDSDK_AUTH_ACCESS_TOKEN")


def claude(client):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": BASE64}}
    result = {"type": "tool_result", "tool_use_id": "id_1_0", "content": [image]}
    call = {"type": "tool_use", "id": "id_1_0", "name": "shot", "input": {"n": 1}}
    client.messages.create(
        model=MODEL,
        max_tokens=16384,
        system="Be brief.",
        tools=[SHOT | {"input_schema": SCHEMA}],
        messages=[
            {"role": "user", "content": [{"type": "text", "text": "Go."}]},
            {"role": "assistant", "content": [call]},
            {"role": "user", "content": [result | {"cache_control": {"type": "ephemeral"}}]},
        ],
    )


def responses():
    openai.AzureOpenAI().responses.create(
        model=MODEL,
        instructions="Be brief.",
        store=False,
        tools=[SHOT | {"type": "function", "parameters": SCHEMA, "strict": False}],
        input=[
            {"role": "user", "content": "Go."},
            {"type": "function_call", "id": "fc_id_1_0", "call_id": "id_1_0", "name": "shot", "arguments": ARGUMENTS},
            {
                "type": "function_call_output",
                "call_id": "id_1_0",
                "output": [{"type": "input_image", "image_url": DATA_URL, "detail": "auto"}],
            },
        ],
    )


def chat():
    call = {"type": "function", "id": "id_2_0", "function": {"name": "shot", "arguments": ARGUMENTS}}
    label = {"type": "text", "text": "[A note that labels the picture.]"}
    openai.AzureOpenAI().chat.completions.create(
        model=MODEL,
        tools=[{"type": "function", "function": SHOT | {"parameters": SCHEMA}}],
        messages=[
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Go."},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "id_2_0", "content": "[A note that points to the picture.]"},
            {"role": "user", "content": [label, {"type": "image_url", "image_url": {"url": DATA_URL}}]},
        ],
    )


def gemini():
    # With a base URL of its own, this SDK heeds only the settings that are passed to it.
    client = genai.Client(
        vertexai=True,
        http_options=types.HttpOptions(base_url=os.environ["GOOGLE_VERTEX_BASE_URL"]),
        project=os.environ.get("GOOGLE_CLOUD_PROJECT"),
        location=os.environ.get("GOOGLE_CLOUD_LOCATION"),
        api_key=os.environ.get("GOOGLE_API_KEY"),
        credentials=Credentials(GOOGLE_TOKEN) if GOOGLE_TOKEN else None,
    )
    image = types.FunctionResponsePart.from_bytes(data=PICTURE, mime_type="image/png")
    result = types.Part.from_function_response(
        name="shot", response={"output": "[A note on the picture.]"}, parts=[image]
    )
    call = types.Part(function_call=types.FunctionCall(name="shot", args={"n": 1}), thought_signature=b"signed")
    declaration = types.FunctionDeclaration(**SHOT, parameters_json_schema=SCHEMA)
    client.models.generate_content(
        model=MODEL,
        contents=[types.UserContent("Go."), types.ModelContent([call]), types.UserContent([result])],
        config=types.GenerateContentConfig(
            system_instruction="Be brief.", tools=[types.Tool(function_declarations=[declaration])]
        ),
    )


if HOST == "azure":
    responses()
elif HOST == "azure-chat":
    chat()
elif HOST == "bedrock":
    claude(anthropic.AnthropicBedrockMantle())
elif "claude" in MODEL:
    claude(anthropic.AnthropicVertex(access_token=GOOGLE_TOKEN))
else:
    gemini()
