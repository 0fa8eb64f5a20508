# Incomplete: the build makes most methods from FREIA's headers, and `help` lists them.
from typing import Any

def __getattr__(name: str) -> Any: ...
