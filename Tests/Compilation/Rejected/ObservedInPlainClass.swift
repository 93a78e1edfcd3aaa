// error: static subscript 'subscript(_enclosingInstance:wrapped:storage:)' requires that 'Speaker' conform to 'KeyValueObservable'

import KVOKit

final class Speaker {
  @Observed var volume: Int = 0
}
