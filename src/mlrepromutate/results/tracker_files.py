"""The metrics in the files of TensorBoard, W&B and MLflow. Nothing else in them is a result."""

import json
import re
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any

from mlrepromutate.results.readings import Reading, storable

# The fields that are read, by message: (name, number, type or message, is repeated). The numbers are those
# of TensorFlow's event.proto, summary.proto and tensor.proto, and of W&B's wandb_internal.proto.
_MESSAGES = {
    "Tensor": [("dtype", 1, "int32", False), ("content", 4, "bytes", False), ("floats", 5, "float", True),
               ("doubles", 6, "double", True), ("ints", 7, "int32", True), ("longs", 10, "int64", True)],
    "Value": [("tag", 1, "string", False), ("simple", 2, "float", False), ("tensor", 8, "Tensor", False)],
    "Summary": [("values", 1, "Value", True)],
    "Event": [("step", 2, "int64", False), ("summary", 5, "Summary", False)],
    "Item": [("key", 1, "string", False), ("keys", 2, "string", True), ("json", 16, "string", False)],
    "Items": [("items", 1, "Item", True)],
    "Record": [("history", 2, "Items", False), ("summary", 3, "Items", False)],
}  # fmt: skip
_TENSOR_LAYOUTS = {1: "<f", 2: "<d", 3: "<i", 9: "<q"}
# W&B writes LevelDB's log format: a header, then blocks of records that are whole, first, middle or last.
_WANDB_HEADER, _WANDB_BLOCK, _WANDB_ENDS = 7, 32768, (1, 4)


def tracker_of(path: str) -> str | None:
    name = path.rpartition("/")[2]
    if ".tfevents" in name:
        return "tensorboard"
    if name.endswith(".wandb"):
        return "wandb"
    return "mlflow" if re.fullmatch(r"(?i).*ml(flow|runs).*\.(db|sqlite3?)", name) else None


def tracker_in(file: Path) -> str | None:
    """Like `tracker_of`, but it knows an MLflow database under any name, by its tables."""
    tracker = tracker_of(file.name)
    if tracker or file.suffix not in (".db", ".sqlite", ".sqlite3"):
        return tracker
    with suppress(sqlite3.Error), _opened(file) as database:
        database.execute("SELECT run_uuid, is_nan FROM metrics JOIN runs USING (run_uuid) LIMIT 0")
        return "mlflow"
    return None


def read_tracker_file(file: Path, began: float) -> Iterator[Reading]:
    """`began` is when the run started; a store also holds the runs before it."""
    match tracker_of(file.name):
        case "tensorboard":
            return _read_events(file)
        case "wandb":
            return _read_wandb(file)
    return _read_mlflow(file, began)


def _read_events(file: Path) -> Iterator[Reading]:
    # Keras and `add_scalars` tell their series apart by folders. Others name the folder by date or seed.
    folder = file.parent.name
    prefix = (
        f"{folder}/"
        if re.fullmatch(r"(?i).*(train|val|test|eval)[a-z_]*", folder) and not re.search(r"\d", folder)
        else ""
    )
    with file.open("rb") as events:
        while len(header := events.read(12)) == 12:
            size = int.from_bytes(header[:8], "little")
            if size > file.stat().st_size or len(record := events.read(size + 4)) < size + 4:
                return
            event = _message("Event").FromString(record[:size])
            for value in event.summary.values:
                # Lightning logs this placeholder beside its hyperparameters.
                if value.tag != "hp_metric" and (number := _scalar(value)) is not None:
                    yield Reading(prefix + value.tag, storable(number), f"step {event.step}")


def _scalar(value: Any) -> float | None:
    if value.HasField("simple"):
        return float(f"{value.simple:.8g}")
    tensor, layout = value.tensor, _TENSOR_LAYOUTS.get(value.tensor.dtype)
    numbers = [*tensor.floats, *tensor.doubles, *tensor.ints, *tensor.longs]
    if layout and len(tensor.content) == struct.calcsize(layout):
        numbers = list(struct.unpack(layout, tensor.content))
    return numbers[0] if len(numbers) == 1 else None


def _read_wandb(file: Path) -> Iterator[Reading]:
    for content in _wandb_records(file.read_bytes()):
        record = _message("Record").FromString(content)
        logged = _wandb_values(record.history)
        step = f"step {logged.get('_step')}"
        for values, position in ((logged, step), (_wandb_values(record.summary), "summary")):
            for key, value in values.items():
                if not re.search(r"(^|\.)_", key):
                    yield Reading(key, storable(value), position)


def _wandb_values(listed: Any) -> dict[str, float]:
    values = {item.key or ".".join(item.keys): json.loads(item.json or "null") for item in listed.items}
    # A picture or a table is logged as a description of its file.
    media = tuple(key.removesuffix("_type") for key in values if key.endswith("._type"))
    return {k: v for k, v in sorted(values.items()) if isinstance(v, int | float) and not k.startswith(media)}


def _wandb_records(content: bytes) -> Iterator[bytes]:
    position, record = _WANDB_HEADER, b""
    while position + _WANDB_HEADER <= len(content):
        if (room := _WANDB_BLOCK - position % _WANDB_BLOCK) < _WANDB_HEADER:
            position += room
            continue
        _, size, kind = struct.unpack_from("<IHB", content, position)
        position += _WANDB_HEADER + size
        record += content[position - size : position]
        if kind in _WANDB_ENDS and position <= len(content):
            yield record
            record = b""


def _read_mlflow(file: Path, began: float) -> Iterator[Reading]:
    query = """
        SELECT key, value, is_nan, step FROM metrics JOIN runs USING (run_uuid)
        WHERE timestamp >= ? AND key NOT LIKE 'system/%' ORDER BY runs.start_time, key, step, timestamp
    """
    with _opened(file) as database:
        for key, value, is_nan, step in database.execute(query, (int(began * 1000),)):
            yield Reading(key, "nan" if is_nan else storable(value), f"step {step}")


def _opened(file: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True))


def _message(name: str) -> Any:
    return _message_classes()[f"logged.{name}"]


@cache
def _message_classes() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    field_type = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="logged.proto", package="logged")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field_name, number, kind, is_repeated in fields:
            label = field_type.LABEL_REPEATED if is_repeated else field_type.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=number, label=label)
            if kind in _MESSAGES:
                field.type, field.type_name = field_type.TYPE_MESSAGE, f".logged.{kind}"
            else:
                field.type = getattr(field_type, f"TYPE_{kind.upper()}")
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())
