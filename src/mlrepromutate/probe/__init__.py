"""All code that runs inside the user's interpreter: standard library only, Python 3.8 and later.

This folder is copied to a temporary one and imported from there under another name, so its imports are
relative. What every run loads (start, scene, imports, children, watch) imports nothing that Python has not
already, since a project may have a `random.py` or `json.py` of its own.
"""
