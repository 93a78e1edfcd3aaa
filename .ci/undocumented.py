"""Fails if a public symbol in the given symbol graphs has no doc comment."""

import json
import sys

symbols = [symbol for path in sys.argv[1:] for symbol in json.load(open(path))["symbols"]]
missing = [
    ".".join(symbol["pathComponents"])
    for symbol in symbols
    # A symbol without a location is one that the compiler made.
    if "location" in symbol and "docComment" not in symbol and symbol["kind"]["identifier"] != "swift.extension"
]
if missing or not symbols:
    sys.exit("error: no doc comment on: " + (", ".join(sorted(missing)) or "any symbol"))
