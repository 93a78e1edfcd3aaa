/// A struct whose stored properties are independent, so that any mix of two of its values is a valid one.
///
/// ```swift
/// struct Details: MergeableByProperty { var memo: String = "", category: String = "" }
/// ```
///
/// Undoing your change of `memo` then keeps someone else's change of `category`. Do not adopt it if a rule ties two
/// properties together, as a start must come before an end. An ``UndoHistory`` cannot see such a rule, which is why it has
/// to be told. A struct with a weak or unowned property stays a single value.
public protocol MergeableByProperty {}
