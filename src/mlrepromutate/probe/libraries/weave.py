from ._library import Library

LIBRARY = Library("Weave", offline_variables={"WEAVE_DISABLED": "true"})
