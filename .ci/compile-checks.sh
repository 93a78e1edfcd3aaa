# The checks of .ci/run that call the compiler directly, on the modules of its strict build.

fail() {
  echo "error: $*" >&2
  exit 1
}

import_flags() {
  echo "-I $strict/debug/Modules -Xcc -fmodule-map-file=$strict/debug/CKVOKit.build/module.modulemap"
}

compile() {
  swiftc -swift-version 6 -warnings-as-errors $(import_flags) \
    -load-plugin-executable "$strict/debug/KVOKitMacrosPlugin-tool#KVOKitMacrosPlugin" "$@"
}

# Prints a page's Swift blocks: with `manifest`, those that are a Package.swift, and otherwise the rest.
swift_blocks() {
  awk -v wanted="${2:-code}" '
    /^```swift/ { inside = 1; kind = ""; next }
    /^```/ { inside = 0 }
    inside && kind == "" { kind = /swift-tools-version/ ? "manifest" : "code" }
    inside && kind == wanted' "$1"
}

# A rejected file names its error on the first line, and how often it must occur on the second if not once or more.
compilation() {
  local mode file message times found
  for mode in nonisolated MainActor; do
    # Data races are found only on the way to SIL.
    local flags=(-emit-sil -o /dev/null -default-isolation $mode -diagnostic-style llvm)
    for file in Tests/Compilation/Accepted/*.swift; do compile "${flags[@]}" "$file"; done
    for file in Tests/Compilation/Rejected/*.swift; do
      if compile "${flags[@]}" "$file" 2>"$scratch/errors"; then fail "$file compiles under $mode"; fi
      message=$(sed -n 's|^// error: ||p' "$file")
      times=$(sed -n 's|^// times: ||p' "$file")
      found=$(grep ': error: ' "$scratch/errors" | sort -u | grep -cF "$message" || true)
      [ "$found" -ge "${times:-1}" ] || fail "$file under $mode gives '$message' $found times: $(cat "$scratch/errors")"
    done
  done
}

# The language mode and the default isolation decide which overload a call takes, so this program is run in each.
actors() {
  local version mode
  for version in 5 6; do
    for mode in nonisolated MainActor; do
      swiftc -swift-version $version -default-isolation $mode -warnings-as-errors $(import_flags) \
        Tests/Compilation/Accepted/Actors.swift $strict/debug/{CKVOKit,KVOKit,KVOKitClassic}.build/*.o -o "$scratch/actors"
      timeout 60 "$scratch/actors" || fail "Actors.swift in Swift $version under $mode"
    done
  done
}

# The Swift blocks of each page, in order, are one program, which must compile and run without a diagnostic.
manual() {
  local page
  python3 .ci/links.py README.md CHANGELOG.md CONTRIBUTING.md docs/*.md Examples/GTK/README.md
  for page in README.md docs/*.md; do
    swift_blocks "$page" >"$scratch/main.swift"
    [ -s "$scratch/main.swift" ] || continue
    echo "$page"
    compile "$scratch/main.swift" $strict/debug/{CKVOKit,KVOKit,KVOKitClassic,KVOKitObservation,KVOKitArchiving}.build/*.o -o "$scratch/page"
    timeout 60 "$scratch/page" >/dev/null 2>"$scratch/errors" || fail "$page: $(cat "$scratch/errors")"
    [ ! -s "$scratch/errors" ] || fail "$page: $(cat "$scratch/errors")"
  done
}

# Leaves the DocC archives in .build/reference.
reference() {
  local module target
  target=$(swiftc -print-target-info | python3 -c 'import json, sys; print(json.load(sys.stdin)["target"]["triple"])')
  mkdir -p .build/reference
  for module in KVOKit KVOKitClassic KVOKitObservation KVOKitArchiving KVOKitMacros; do
    mkdir -p "$scratch/$module"
    swift-symbolgraph-extract -module-name $module -target "$target" $(import_flags) -emit-extension-block-symbols \
      -skip-synthesized-members -output-dir "$scratch/$module"
    python3 .ci/undocumented.py "$scratch/$module"/*.json
    docc convert Sources/$module/$module.docc --additional-symbol-graph-dir "$scratch/$module" --warnings-as-errors \
      --output-path .build/reference/$module.doccarchive
  done
}

# Emulated thread-local variables are freed as early as those of Apple's systems.
thread_exit() {
  clang -femulated-tls -pthread -Wall -Werror -I Sources/CKVOKit/include Sources/CKVOKit/CKVOKit.c \
    Tests/Platform/thread-exit.c -o "$scratch/thread-exit"
  "$scratch/thread-exit"
}

# A superclass from a module without reflection metadata must be reported, and its objects left alone.
reflection() {
  compile -Xfrontend -disable-reflection-metadata -parse-as-library -module-name Undescribed -emit-module \
    -emit-module-path "$scratch/Undescribed.swiftmodule" -wmo -c Tests/Platform/Undescribed.swift -o "$scratch/Undescribed.o"
  compile -I "$scratch" Tests/Platform/missing-metadata.swift "$scratch/Undescribed.o" \
    $strict/debug/{CKVOKit,KVOKit}.build/*.o -o "$scratch/missing-metadata"
  "$scratch/missing-metadata"
}
