"""The JSON Schema of an answer, made from its type."""

import json
from typing import Any

import msgspec

from mlrepromutate.reports.storage import newest_version


def schema_of(name: str, answer_type: type[Any]) -> str:
    schema = msgspec.json.schema(answer_type)
    whole = schema["$defs"][schema["$ref"].rpartition("/")[2]]
    whole["properties"]["schema_version"] = {"const": newest_version(answer_type)}
    whole["required"].insert(0, "schema_version")
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": f"MLReproMutate {name}"}
    return json.dumps(head | schema, indent=2) + "\n"
