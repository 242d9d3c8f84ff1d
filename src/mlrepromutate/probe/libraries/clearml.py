from ._library import Library

LIBRARY = Library("ClearML", offline_variables={"CLEARML_OFFLINE_MODE": "1"})
