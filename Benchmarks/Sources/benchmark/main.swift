import Harness

runBenchmarks(
  headlines: [
    Headline("Read a property", workload: "get", against: "Observation"),
    Headline("Write a property that nobody observes", workload: "set, unobserved", against: "Observation"),
    Headline("`+=` on such a property", workload: "`+=`, unobserved", against: "Observation"),
    Headline("The same from another module", workload: "`+=` from another module", against: "Observation"),
    Headline("Write with 1 observer", workload: "set, 1 observer", against: isDebugBuild ? "Observation" : "floor"),
    Headline("Write with 10 observers", workload: "set, 10 observers", against: "floor"),
    Headline("Write the end of an observed `a.b.c`", workload: "set the leaf of a.b.c", against: "Observation"),
    Headline("Update a chain of 50 cached values", workload: "cached: chain of 50", against: "Qt"),
    Headline("Update a grid of 600 cached values", workload: "cached: grid of 6 × 100", against: "Qt"),
    Headline("Append to an observed array, with indexes", workload: "observed append to 100,000", against: "GObject"),
    Headline(
      "Move a row of a filtered, sorted 100,000", workload: "live: write one of 100,000, arranged", against: "GTK"),
    Headline("Start and end an observation", workload: "subscribe and cancel", against: "GObject"),
    Headline("Create and destroy an object", workload: "create and destroy, 4 Ints", against: "Observation"),
    Headline("Post a typed message", workload: "post", against: "NotificationCenter"),
  ],
  workloads: {
    let peers = Peers()
    return [
      accessWorkloads(peers), deliveryWorkloads(peers), pathWorkloads(peers), graphWorkloads(peers),
      collectionWorkloads(peers), liveCollectionWorkloads(peers), sectionWorkloads(), lifetimeWorkloads(peers),
      hubWorkloads(peers),
      stringKeyWorkloads(peers), changeSetWorkloads(), growthWorkloads(), atomicWorkloads(), macroWorkloads(),
      archiveWorkloads(), otherModuleWorkloads(),
    ].flatMap { $0 }
  },
  figures: {
    memoryFigures() + graphFigures() + liveCollectionFigures() + sectionFigures() + changeSetFigures()
      + archiveFigures()
  })
