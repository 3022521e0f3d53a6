"""What a demo endpoint is asked, and what it replies."""
import json
from dataclasses import dataclass, field
from email.message import Message
from typing import Any


@dataclass
class Request:
    path: list[str]  # The segments after the one that names the system.
    parameters: dict[str, str]
    headers: Message
    body: dict[str, Any]


@dataclass
class Reply:
    body: bytes
    status: int = 200
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def json_reply(value: object, status: int = 200) -> Reply:
    return Reply(to_json(value).encode(), status)


def refusal(status: int, reason: str) -> Reply:
    return json_reply({"error": reason}, status)
