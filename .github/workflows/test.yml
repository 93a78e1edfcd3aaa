name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    container: swift:6.3
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: swift test

  macros:
    runs-on: ubuntu-24.04
    container: swift:6.3
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: swift test --traits Macros --filter KVOKitMacrosTests

  oldest-swift:
    runs-on: ubuntu-24.04
    container: swift:6.2
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: swift test

  macos:
    runs-on: macos-26
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: swift --version
      - run: swift test
