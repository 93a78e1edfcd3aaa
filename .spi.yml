version: 1
builder:
  configs:
    - documentation_targets: [KVOKit, KVOKitClassic, KVOKitObservation, KVOKitArchiving]
