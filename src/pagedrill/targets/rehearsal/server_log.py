"""Alertmanager's logfmt debug log. It is no stable interface, so a replay never trusts it alone."""

import ast
import re
from datetime import datetime

LogLine = dict[str, str]


def read_log(text: str) -> list[LogLine]:
    return [
        {
            key: ast.literal_eval(value) if value.startswith('"') else value
            for key, value in re.findall(r'(\w+)=("(?:[^"\\]|\\.)*"|[^\s"]*)', line)
        }
        for line in text.split("\n")
    ]


def logged_at(line: LogLine) -> float:
    return datetime.fromisoformat(line.get("ts") or line["time"]).timestamp()
