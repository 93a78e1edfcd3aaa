"""Fails if a source file names a type that its folder may not use. Usage: layers.py SOURCES"""

import re
import sys
from pathlib import Path

# The folders of KVOKit. Each may use those before it. All other folders, and the other modules, are clients.
LAYERS = [
    "Runtime", "Support", "Diagnostics", "Engine/Changes", "Engine/Values", "Engine/Delivery", "Engine/Graph",
    "Engine/Properties", "Engine/Reactions", "Engine/Live", "Engine/Journal", "Engine", "Wrappers", "Observing",
]
CLIENT = len(LAYERS)
ENTRY_POINTS = "KVOKit/Engine/EntryPoints.swift"
TYPE_KEYWORDS = "class|struct|enum|protocol|actor|typealias|associatedtype"
DECLARATION = re.compile(rf"\b(?:{TYPE_KEYWORDS})\s+(_*[A-Z]\w*)")
LEXEME = re.compile(r'//[^\n]*|/\*|(#*)("""|")|[()]')


def blank(text):
    return re.sub(r"[^\n]", " ", text)


def read_code(text, position=0, in_interpolation=False):
    """Returns the code with its comments and string literals blanked, and where it ends. Interpolations are code."""
    code, depth = "", 0
    while match := LEXEME.search(text, position):
        code += text[position:match.start()]
        lexeme, position = match[0], match.end()
        if lexeme in "()":
            depth += 1 if lexeme == "(" else -1
            if in_interpolation and depth < 0:
                return code, position
            code += lexeme
        elif lexeme == "/*":
            nesting = 1
            while nesting:
                mark = re.compile(r"/\*|\*/").search(text, position)
                nesting, position = nesting + (1 if mark[0] == "/*" else -1), mark.end()
            code += blank(text[match.start():position])
        elif match[2]:
            interpolations, position = read_string(text, position, hashes=match[1], quote=match[2])
            code += interpolations
    return code + text[position:], len(text)


def read_string(text, position, hashes, quote):
    code = " "
    while True:
        mark = re.compile(rf"\\{hashes}(.)|{quote}{hashes}", re.DOTALL).search(text, position)
        code += blank(text[position:mark.end()])
        position = mark.end()
        if mark[1] is None:
            return code, position
        if mark[1] == "(":
            interpolation, position = read_code(text, position, in_interpolation=True)
            code += interpolation


def layer_of(path):
    module, folder = path.parts[0], "/".join(path.parts[1:-1])
    for index, layer in enumerate(LAYERS):
        if module == "KVOKit" and (folder == layer or (layer != "Engine" and folder.startswith(layer + "/"))):
            return index
    if module == "KVOKit" and folder.startswith("Engine/"):
        sys.exit(f"error: {path}: {folder} has no place in the order of layers")
    return CLIENT


def top_level_types(code):
    """Yields each type's name and modifiers. A nested type can be reached only through the one around it."""
    for match in DECLARATION.finditer(code):
        if code.count("{", 0, match.start()) == code.count("}", 0, match.start()):
            yield match[1], set(code[code.rfind("\n", 0, match.start()) + 1:match.start()].split())


def shadowing_names(code):
    """The types and generic parameters that a file declares, which hide others of the same name."""
    generics = re.findall(rf"\b(?:(?:{TYPE_KEYWORDS}|func)\s+\w+|init\??|subscript)<([^({{]*)>", code)
    parameters = {name for clause in generics for name in re.findall(r"(?:^|,)\s*(\w+)", clause)}
    return set(DECLARATION.findall(code)) | parameters


def main(sources):
    files = {path.relative_to(sources): read_code(path.read_text())[0] for path in sorted(sources.rglob("*.swift"))}
    header = re.match(r"(?:\s*//.*|\s*import .*)*", (sources / ENTRY_POINTS).read_text())[0]
    entry_points = {name for quoted in re.findall(r"`+([^`]+)`+", header) for name in re.findall(r"\w+", quoted)}
    types = {
        (path.parts[0], name): (layer_of(path), bool(modifiers & {"public", "open"}))
        for path, code in files.items()
        for name, modifiers in top_level_types(code)
        if not modifiers & {"private", "fileprivate"}
    }

    errors = []
    for path, code in files.items():
        layer, shadowed = layer_of(path), shadowing_names(code)
        if path.parts[0] != "KVOKit":
            shadowed |= {name for module, name in types if module == path.parts[0]}
        # After a dot, a name is a member of something else, unless that is the module.
        for match in re.finditer(r"(?:(\bKVOKit\.)|(?<![\w.])|(?<=\.\.))(_*[A-Z]\w*)", code):
            name = match[2]
            if ("KVOKit", name) not in types or (name in shadowed and not match[1]):
                continue
            home, is_public = types["KVOKit", name]
            place = f"{sources / path}:{code.count(chr(10), 0, match.start()) + 1}: error: {name}"
            folder = LAYERS[home] if home < CLIENT else "a client"
            if home > layer:
                errors.append(f"{place} is declared in {folder}, which {LAYERS[layer]} may not use")
            elif layer == CLIENT and folder.startswith("Engine") and not (is_public or name in entry_points):
                errors.append(f"{place} is internal to the engine; clients use only what {ENTRY_POINTS} lists")
    if errors:
        sys.exit("\n".join(dict.fromkeys(errors)))


main(Path(sys.argv[1]))
