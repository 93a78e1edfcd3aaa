# The `api` check of .ci/run. SwiftPM's own command is of no use here, since it also reports declarations that are not public.

api_modules=(KVOKit KVOKitClassic KVOKitObservation KVOKitArchiving)

# Writes MODULE.json into the folder $2 for each module under the folder $1.
dump_api() {
  local module
  mkdir -p "$2"
  echo "module CKVOKit { umbrella \"$1/CKVOKit/include\" export * }" >"$2/module.modulemap"
  for module in "${api_modules[@]}"; do
    [ -d "$1/$module" ] || continue
    # The order of the files decides how the check pairs overloads.
    find "$1/$module" -name '*.swift' -print0 | LC_ALL=C sort -z |
      xargs -0 swiftc -emit-module -wmo -experimental-skip-non-inlinable-function-bodies -swift-version 6 \
        -package-name kvokit -module-name "$module" -I "$2" -o "$2/$module.swiftmodule"
    swift-api-digester -dump-sdk -abort-on-module-fail -module "$module" -I "$2" -o "$2/$module.all.json"
    python3 .ci/public-api.py <"$2/$module.all.json" >"$2/$module.json"
  done
}

api() {
  local module
  git archive --prefix baseline/ "$(cat .ci/api-baseline)" Sources | tar -x -C "$scratch"
  dump_api "$scratch/baseline/Sources" "$scratch/api/old"
  dump_api "$PWD/Sources" "$scratch/api/new"
  for module in "${api_modules[@]}"; do
    # A module that the release lacks has nothing to break yet.
    [ -d "$scratch/baseline/Sources/$module" ] || continue
    swift-api-digester -diagnose-sdk -input-paths "$scratch/api/old/$module.json" \
      -input-paths "$scratch/api/new/$module.json" -o "$scratch/api/$module.report"
  done
  # A report is a list of headings, with one line under them for each break.
  sed -E '/^(\/\*.*\*\/)?$/d' "$scratch"/api/*.report | LC_ALL=C sort -u >"$scratch/api/found"
  sed -E '/^(#.*)?$/d' .ci/api-breaks | LC_ALL=C sort -u >"$scratch/api/listed"
  # A line of the list that is no longer reported would excuse a later break.
  diff "$scratch/api/listed" "$scratch/api/found" ||
    fail "the breaks of the public API (>) are not those that .ci/api-breaks lists (<)"
}
