from ._library import Library

LIBRARY = Library("Safetensors", savers=(("safetensors", "serialize_file", 1),))
