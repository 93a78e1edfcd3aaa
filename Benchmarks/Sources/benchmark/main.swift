import Harness

runBenchmarks(
  workloads: {
    let peers = Peers()
    return accessWorkloads(peers) + deliveryWorkloads(peers) + pathWorkloads(peers) + collectionWorkloads(peers)
      + lifetimeWorkloads(peers) + hubWorkloads(peers) + stringKeyWorkloads(peers) + growthWorkloads()
  },
  figures: memoryFigures)
