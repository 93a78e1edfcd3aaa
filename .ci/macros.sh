# The checks of .ci/run for @KeyValueObservable.

# Runs a command so that the trait Macros takes swift-syntax from the toolchain, and needs no network.
with_toolchain_syntax() {
  local resources
  resources=$(swiftc -print-target-info | python3 -c 'import json, sys; print(json.load(sys.stdin)["paths"]["runtimeResourcePath"])')
  KVOKIT_SWIFT_SYNTAX=$resources/host "$@"
}

# Uses the modules and the plugin of the strict build, since `swift test` would build every other test again.
macros() {
  local mode
  echo 'import Testing
@main struct Runner { static func main() async { await Testing.__swiftPMEntryPoint() as Never } }' >"$scratch/Runner.swift"
  compile -DMacros -wmo -parse-as-library -module-name KVOKitMacrosTests "$scratch/Runner.swift" \
    $(find Tests/KVOKitMacrosTests -name '*.swift') $strict/debug/{CKVOKit,KVOKit,KVOKitClassic,KVOKitObservation,KVOKitArchiving}.build/*.o \
    -o "$scratch/macro-tests"
  timeout 120 "$scratch/macro-tests"

  for mode in nonisolated MainActor; do
    compile -emit-sil -o /dev/null -default-isolation $mode Tests/Compilation/Macros/Client.swift
  done
  compile -no-warnings-as-errors -typecheck -Xfrontend -verify -Xfrontend -verify-ignore-unrelated \
    Tests/Compilation/Macros/Mistakes.swift
}

# Resolves a package's dependencies afresh, while git may reach nothing but files.
resolve_offline() {
  env -u KVOKIT_SWIFT_SYNTAX GIT_ALLOW_PROTOCOL=file swift package --package-path "$1" --disable-dependency-cache \
    --scratch-path "$(mktemp -d -p "$scratch")" resolve
}

# With the trait off, nobody fetches swift-syntax: not the last commit, nor its nested packages, nor a client of it.
no_fetch() {
  local root=$scratch/no-fetch package
  git clone --quiet . "$root/KVOKit"
  git -C "$root/KVOKit" tag 1.0.0
  mkdir "$root"/{by-path,by-url,with-trait}
  swift_blocks README.md manifest >"$root/by-path/Package.swift"
  sed "s|path: \"../KVOKit\"|url: \"file://$root/KVOKit\", from: \"1.0.0\"|" "$root/by-path/Package.swift" >"$root/by-url/Package.swift"
  for package in KVOKit KVOKit/Benchmarks KVOKit/Examples/GTK by-path by-url; do
    resolve_offline "$root/$package" || fail "$package fetches something with the trait off"
  done

  # The same command does notice a fetch.
  swift_blocks docs/macro.md manifest >"$root/with-trait/Package.swift"
  if resolve_offline "$root/with-trait" 2>"$scratch/errors"; then fail "the trait does not ask for swift-syntax"; fi
  grep -q swift-syntax "$scratch/errors" || fail "the manifest in docs/macro.md: $(cat "$scratch/errors")"
}
