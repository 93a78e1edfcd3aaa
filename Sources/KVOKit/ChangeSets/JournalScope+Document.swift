extension JournalScope {
  /// A root and, if it follows links, every observable object that it holds through wrapped properties and constants.
  init(followsLinks: Bool = true, ignored: [AnyKeyPath], aside: [AnyKeyPath] = []) {
    self.init(
      isObservable: { type(of: $0) is any KeyValueObservable.Type }, followsLinks: followsLinks, ignored: ignored,
      aside: aside)
  }
}
