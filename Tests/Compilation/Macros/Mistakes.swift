// Compiled with -verify, which wants exactly the diagnostics and the fix-its that the comments name.

import KVOKitClassic
import KVOKitMacros

// expected-error@+2 {{works only on a class, since a struct has no identity to observe}}
// expected-note@+1 {{Make it a class}} {{+1:1-7=final class}}
@KeyValueObservable
struct Point {
  var x = 0
}

// expected-error@+2 {{works only on a class, since no key path can reach an actor's state}}
// expected-note@+1 {{Make it a class}} {{+1:1-6=final class}}
@KeyValueObservable
actor Counter {
  var count = 0
}

// expected-error@+1 {{works only on a class. Put it on the class's declaration}}
@KeyValueObservable
enum Mode {
  case on
}

@KeyValueObservable
final class Lazy {
  // expected-error@+2 {{the lazy property 'text' cannot be observed}}
  // expected-note@+1 {{Mark it @Unobserved}} {{3-10=@Unobserved private}}
  private lazy var text = ""
}

@KeyValueObservable
final class Unowned {
  // expected-error@+2 {{the unowned property 'owner' cannot be observed. Make it weak or a constant}}
  // expected-note@+1 {{Mark it @Unobserved}} {{3-10=@Unobserved unowned}}
  unowned var owner: Lazy?
}

@KeyValueObservable
final class Several {
  // expected-error@+2 {{Swift cannot observe variables that share a declaration}}
  // expected-note@+1 {{Declare each by itself}} {{3-37=private(set) var x: Int?\n  private(set) var y: Int?\n  private(set) var z = 1}}
  private(set) var x, y: Int?, z = 1

  // expected-error@+2 {{the variables of a tuple pattern cannot be observed}}
  // expected-note@+1 {{Mark it @Unobserved}} {{3-6=@Unobserved var}}
  var (width, height) = (0, 0)
}

@KeyValueObservable
final class Wrapped {
  // expected-warning@+2 {{under @Observed, the willSet and didSet of 'level' are not part of its write}}
  // expected-note@+1 {{Leave the property to @KeyValueObservable}} {{3-13=}}
  @Observed var level = 0 { didSet {} }

  // expected-error@+1 {{@Unobserved works only on a property}}
  @Unobserved func reset() {}
}

// expected-error@+2 {{does not conform to protocol 'Encodable'}}
@KeyValueObservable
final class OwnKeys: Encodable {
  var level = 0 { didSet {} }

  enum CodingKeys: String, CodingKey {
    // expected-note@+3 {{does not match any stored properties}}
    // expected-error@+2 {{'level' is stored as '_level', so write 'case _level = "rank"'}}
    // expected-note@+1 {{Name the storage}} {{10-24=_level = "rank"}}
    case level = "rank"
  }
}

@KeyValueObservable
final class OtherKey: Encodable {
  weak var link: OtherKey?

  enum CodingKeys: CodingKey {
    // expected-error@+1 {{write 'case _link = "link"', and give CodingKeys the raw type String}}
    case _link
  }
}

// expected-error@+3 {{'keys: true' needs 'Keyless' to inherit from KVObject or to list KeyValueCoding}}
// expected-note@+2 {{Conform to KeyValueCoding}} {{13-20=Keyless: KeyValueCoding}}
@KeyValueObservable(keys: true)
final class Keyless {}

// expected-error@+3 {{'keys: true' needs 'OnlyCodable' to inherit from KVObject}}
// expected-note@+2 {{Conform to KeyValueCoding}} {{26-33=Codable, KeyValueCoding}}
@KeyValueObservable(keys: true)
final class OnlyCodable: Codable {}

@KeyValueObservable(keys: true)
final class TwoTables: KVObject {
  // expected-error@+1 {{'keys: true' writes the table 'keys'}}
  override class var keys: [KVCKey] { [] }
}

// expected-error@+1 {{'keys' must be written as true or false}}
@KeyValueObservable(keys: 1 > 0)
final class Undecided: KVObject {}
