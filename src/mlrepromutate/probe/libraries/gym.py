from ._library import Library
from .gymnasium import REMEDIES

LIBRARY = Library("Gym", remedies=REMEDIES)
