from ._library import Library

LIBRARY = Library("Comet", offline_variables={"COMET_START_ONLINE": "0"})
