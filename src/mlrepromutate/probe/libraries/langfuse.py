from ._library import Library

LIBRARY = Library("Langfuse", offline_variables={"LANGFUSE_TRACING_ENABLED": "false"})
