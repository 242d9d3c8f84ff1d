from ._library import Library

LIBRARY = Library("Neptune", offline_variables={"NEPTUNE_MODE": "offline"})
