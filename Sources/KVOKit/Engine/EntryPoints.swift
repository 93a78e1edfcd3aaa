// The clients of the engine (collections, bindings, controllers, queues, messaging, inspection and the other modules)
// use these types, and nothing else in this folder. CI checks that against this list.
//
// To observe:
// - `Path` starts a subscription, for a `Request` with an `Interest`. Most clients go through the typed calls in
//   Observing/KeyValueObservable+Subscribe.swift. One that follows a path itself tells its `LastStep`.
// - `Subscription` is the life of one handler. A `SubscriptionGroup` stands for several, and a `Relay` is a group with
//   a handler of its own.
// - `MergedHandler` and `HandlerOrder` let several subscriptions feed one handler, one call at a time.
// - `CollectionWatcher` hears a `CollectionUpdate` straight after each store of a collection, in a batch too.
// - `ValueKind` tells whether a new value differs from the old one.
// - `ChangeListener` hears that a property will change and that it did, without any values.
// - `FieldWatcher` lets a client read a field of a struct before each store to that struct.
// - `Journal` hears every store within a `JournalScope`. It gives a `JournalEntry` for each, or gives a `StoreRecorder` a
//   `RestorableChange`. It goes on hearing a `KeptObject` that has left.
// - `Origin` and `Pause` mark stores, and those that handlers make in response. `Turn` tells when all of them are over.
//
// To write:
// - `CollectionAccess` makes an `Edit`, which may have a `Splice`, to an `EditableCollection`. An array, by
//   `CombiningEdits`, makes one of several.
// - `withAtomicValue` changes an atomic property under its lock, and `assigningInOneStep` a part of one.
// - `AnnouncedPath` opens and closes a bracket, which may describe an `AnnouncedEdit`.
// - `PropertyReference` makes a `Restoration` of a former value, and a `PropertyID` tells such properties apart.
//   `RestoredStores` knows which stores it has just made.
//
// To look:
// - `PathTrace` and `recordedReadCount` tell what a read has touched. The first can also have the changes that wait
//   there delivered first.
// - `PropertySnapshot` tells who depends on a property.
// - `ValueLayout` tells what a value is made of, and `ObjectSearch` which objects it holds.
// - `StoredField` lists the properties of a class for saving, and gives them the values that are loaded.
