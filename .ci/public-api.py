"""Reduces a dump by swift-api-digester, on standard input, to what a client of the package may rely on."""

import json
import sys


def is_public(node):
    if node["kind"] == "Import" or node.get("isInternal"):  # `package` and `@usableFromInline`
        return False
    # The second form is a subscript or an initialiser whose first label marks it, such as `_enclosingInstance:`.
    name = node["printedName"]
    is_marked = name.startswith("_") or (name.startswith(("subscript(_", "init(_")) and "(_:" not in name)
    return not (is_marked and ("declKind" in node or node["kind"] == "Conformance"))


def prune(node):
    for key in ("children", "accessors", "conformances"):
        if key in node:
            node[key] = [prune(child) for child in node[key] if is_public(child)]
    return node


def has_api(node):
    """An extension of another module's type may have added nothing public."""
    return not node.get("isExternal") or node.get("children") or any(
        conformance["usr"] in own_protocols for conformance in node.get("conformances", [])
    )


dump = json.load(sys.stdin)
root = prune(dump["ABIRoot"])
own_protocols = {node["usr"] for node in root["children"] if node.get("declKind") == "Protocol"}
root["children"] = [node for node in root["children"] if has_api(node)]
if not root["children"]:
    sys.exit(f"error: {root['name']} has no public API")
json.dump(dump, sys.stdout)
