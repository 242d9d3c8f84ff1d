from ._library import Library

# This name goes before the three others by which tracing can be turned on.
LIBRARY = Library("LangSmith", offline_variables={"LANGSMITH_TRACING_V2": "false"})
