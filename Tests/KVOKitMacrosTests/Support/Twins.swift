#if Macros
  import KVOKitMacros

  /// A model that is written twice: with the macro, and with wrappers.
  protocol Card: KeyValueObservable, Codable {
    static var paths: CardPaths<Self> { get }
    init()
  }

  /// Key paths to the classes' own properties. Those of a protocol's requirements would take other routes.
  struct CardPaths<Model> {
    let title: ReferenceWritableKeyPath<Model, String>
    let level: ReferenceWritableKeyPath<Model, Int>
    let tags: ReferenceWritableKeyPath<Model, [Int]>
    let child: ReferenceWritableKeyPath<Model, Model?>
    let parent: ReferenceWritableKeyPath<Model, Model?>
    let views: ReferenceWritableKeyPath<Model, Int>
    let scratch: ReferenceWritableKeyPath<Model, Int>
    let tagWrites: KeyPath<Model, Int>
    let score: KeyPath<Model, Int>
    let childLevel: KeyPath<Model, Int?>
    let parentTitle: KeyPath<Model, String?>
  }

  @KeyValueObservable
  final class MacroCard: Card {
    var title = ""
    var level = 0 { didSet { level = min(level, 10) } }
    var tags: [Int] = [] { didSet { tagWrites += 1 } }
    var child: MacroCard?
    weak var parent: MacroCard?
    @ObservedAtomic var views = 0
    @Unobserved var scratch = 0
    private(set) var tagWrites = 0
    @Computed({ (card: MacroCard) in card.level + card.tags.count }) var score: Int

    static var paths: CardPaths<MacroCard> {
      CardPaths(
        title: \.title, level: \.level, tags: \.tags, child: \.child, parent: \.parent, views: \.views,
        scratch: \.scratch,
        tagWrites: \.tagWrites, score: \.score, childLevel: \.child?.level, parentTitle: \.parent?.title)
    }
  }

  /// Its observers behave as the macro's do if each write is made in a batch.
  final class WrappedCard: Card {
    @Observed var title = ""
    @Observed var level = 0 { didSet { if level > 10 { level = 10 } } }
    @Observed var tags: [Int] = [] { didSet { tagWrites += 1 } }
    @Observed var child: WrappedCard?
    @ObservedWeak var parent: WrappedCard?
    @ObservedAtomic var views = 0
    var scratch = 0
    @Observed private(set) var tagWrites = 0
    @Computed({ (card: WrappedCard) in card.level + card.tags.count }) var score: Int

    static var paths: CardPaths<WrappedCard> {
      CardPaths(
        title: \.title, level: \.level, tags: \.tags, child: \.child, parent: \.parent, views: \.views,
        scratch: \.scratch,
        tagWrites: \.tagWrites, score: \.score, childLevel: \.child?.level, parentTitle: \.parent?.title)
    }
  }
#endif
