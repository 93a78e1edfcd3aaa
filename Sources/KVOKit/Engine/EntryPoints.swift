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
// - `Journal` hears every store within a `JournalScope`. It gives a `JournalEntry` for each, or a `RestorableChange`.
// - `Origin` and `Pause` mark stores, and those that handlers make in response. `Turn` tells when all of them are over.
//
// To write:
// - `CollectionAccess` makes an `Edit`, which may have a `Splice`, to an `EditableCollection`.
// - `withAtomicValue` changes an atomic property under its lock.
// - `AnnouncedPath` opens and closes a bracket, which may describe an `AnnouncedEdit`.
// - `PropertyReference` gives a property a former value back, and a `PropertyID` tells such properties apart.
//
// To look:
// - `PathTrace` and `recordedReadCount` tell what a read has touched.
// - `PropertySnapshot` tells who depends on a property.
