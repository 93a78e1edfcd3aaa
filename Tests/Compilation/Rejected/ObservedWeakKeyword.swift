// error: property 'owner' with a wrapper cannot also be weak

import KVOKit

final class Speaker: KeyValueObservable {
  @Observed weak var owner: Speaker?
}
