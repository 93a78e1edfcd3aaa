extension Observed {
  /// Not API. Makes a proxy's edit that is passing through the setter an ordinary write.
  ///
  /// An edit is complete as soon as it is stored. So the macro calls this first if the `didSet` may correct the collection,
  /// and observers hear of the result alone.
  @inlinable @_transparent
  public static func _abandonEdit<Owner: AnyObject>(in owner: Owner, storage: ReferenceWritableKeyPath<Owner, Self>) {
    Slot.node(at: addressOfField(storage, in: owner))?.assuming(Property.self).borrow {
      if $0.traits.contains(.open) { $0.abandonStagedEdit() }
    }
  }
}
