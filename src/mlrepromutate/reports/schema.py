"""The report's JSON Schema. `python -m mlrepromutate.reports.schema` writes it anew from the model."""

import json
from pathlib import Path

import msgspec

from mlrepromutate.model.candidates import SCHEMA_VERSION
from mlrepromutate.model.report import Report

SCHEMA_PATH = Path(__file__).with_name("report.schema.json")


def generate() -> str:
    schema = msgspec.json.schema(Report)
    report = schema["$defs"]["Report"]
    report["properties"]["schema_version"] = {"const": SCHEMA_VERSION}
    report["required"].insert(0, "schema_version")
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "MLReproMutate report"}
    return json.dumps(head | schema, indent=2) + "\n"


if __name__ == "__main__":
    SCHEMA_PATH.write_text(generate(), encoding="utf-8")
