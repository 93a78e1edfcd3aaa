// GNUstep's own key-value observing, key-value coding and notification centre.

#import <Foundation/Foundation.h>

#include "peer.h"

@interface Model : NSObject {
  long a, b, c, d;
  Model *next;
  NSMutableArray *items;
}
@property(nonatomic) long a, b;
@property(nonatomic, retain) Model *next;
@property(nonatomic, retain) NSMutableArray *items;
@end

@implementation Model
@synthesize a, b, next, items;

+ (void)initialize {
  // GNUstep 1.28 ignores keyPathsForValuesAffectingSum.
  [self setKeys:[NSArray arrayWithObject:@"b"] triggerChangeNotificationsForDependentKey:@"sum"];
}

- (long)sum {
  return a + b;
}

- (void)dealloc {
  [next release];
  [items release];
  [super dealloc];
}
@end

@interface Observer : NSObject
@end

@implementation Observer
- (void)observeValueForKeyPath:(NSString *)path ofObject:(id)object change:(NSDictionary *)change context:(void *)context {
  NSIndexSet *indexes = context == NULL ? nil : [change objectForKey:NSKeyValueChangeIndexesKey];
  checksum += indexes == nil ? [[change objectForKey:NSKeyValueChangeNewKey] longValue] : [indexes count];
}

- (void)receive:(NSNotification *)notification {
  checksum += [[[notification userInfo] objectForKey:@"value"] longValue];
}
@end

static const NSKeyValueObservingOptions oldAndNew = NSKeyValueObservingOptionOld | NSKeyValueObservingOptionNew;

// Drains what the statements autorelease now and then, as a run loop would.
#define POOLED(...) \
  NSAutoreleasePool *inner = [NSAutoreleasePool new]; \
  TIMED(__VA_ARGS__; if (i % 64 == 0) [inner emptyPool]); \
  [inner release]

#define BEGIN \
  NSAutoreleasePool *pool = [NSAutoreleasePool new]; \
  Model *model = chain(3); \
  __attribute__((unused)) Observer *observer = [[Observer new] autorelease]

#define END \
  [pool release]; \
  return result

static Model *chain(int length) {
  Model *model = [[Model new] autorelease];
  if (length > 1) [model setNext:chain(length - 1)];
  return model;
}

WORKLOAD(get) {
  BEGIN;
  [model setA:1];
  TIMED(checksum += [model a]);
  END;
}

WORKLOAD(set_unobserved) {
  BEGIN;
  TIMED([model setA:i]);
  result += [model a];
  END;
}

WORKLOAD(set_observed) {
  BEGIN;
  NSMutableArray *observers = [NSMutableArray array];
  for (long count = 0; count < size; count++) [observers addObject:[[Observer new] autorelease]];
  for (Observer *each in observers) [model addObserver:each forKeyPath:@"a" options:oldAndNew context:NULL];
  POOLED([model setA:i]);
  for (Observer *each in observers) [model removeObserver:each forKeyPath:@"a"];
  END;
}

WORKLOAD(set_leaf) {
  BEGIN;
  Model *leaf = [[model next] next];
  [model addObserver:observer forKeyPath:@"next.next.a" options:oldAndNew context:NULL];
  POOLED([leaf setA:i]);
  [model removeObserver:observer forKeyPath:@"next.next.a"];
  END;
}

WORKLOAD(replace_middle) {
  BEGIN;
  Model *middles[] = {chain(2), chain(2)};
  for (int index = 0; index < 2; index++) [[middles[index] next] setA:1];
  [model addObserver:observer forKeyPath:@"next.next.a" options:oldAndNew context:NULL];
  POOLED([model setNext:middles[i & 1]]);
  [model removeObserver:observer forKeyPath:@"next.next.a"];
  END;
}

WORKLOAD(dependent_key) {
  BEGIN;
  [model addObserver:observer forKeyPath:@"sum" options:oldAndNew context:NULL];
  POOLED([model setB:i]);
  [model removeObserver:observer forKeyPath:@"sum"];
  END;
}

WORKLOAD(append) {
  BEGIN;
  NSNumber *item = [NSNumber numberWithLong:1];
  [model setItems:[NSMutableArray array]];
  for (long count = 0; count < size; count++) [[model items] addObject:item];
  [model addObserver:observer forKeyPath:@"items" options:oldAndNew context:observer];
  POOLED(NSIndexSet *indexes = [NSIndexSet indexSetWithIndex:[[model items] count]];
         [model willChange:NSKeyValueChangeInsertion valuesAtIndexes:indexes forKey:@"items"];
         [[model items] addObject:item];
         [model didChange:NSKeyValueChangeInsertion valuesAtIndexes:indexes forKey:@"items"]);
  [model removeObserver:observer forKeyPath:@"items"];
  END;
}

WORKLOAD(subscribe_and_cancel) {
  BEGIN;
  POOLED([model addObserver:observer forKeyPath:@"a" options:oldAndNew context:NULL];
         checksum += [model observationInfo] != NULL; [model removeObserver:observer forKeyPath:@"a"]);
  END;
}

WORKLOAD(create_and_destroy) {
  BEGIN;
  POOLED(model = [Model new]; checksum += [model a] + 1; [model release]);
  END;
}

WORKLOAD(post) {
  BEGIN;
  NSNotificationCenter *center = [NSNotificationCenter defaultCenter];
  [center addObserver:observer selector:@selector(receive:) name:@"posted" object:nil];
  POOLED([center postNotificationName:@"posted"
                               object:model
                             userInfo:[NSDictionary dictionaryWithObject:[NSNumber numberWithLong:i] forKey:@"value"]]);
  [center removeObserver:observer];
  END;
}

WORKLOAD(value_for_key) {
  BEGIN;
  // Too large for the small numbers that NSNumber keeps ready-made.
  [model setA:1000];
  POOLED(checksum += [[model valueForKey:@"a"] longValue] - 999);
  END;
}

WORKLOAD(set_value_for_key) {
  BEGIN;
  POOLED([model setValue:[NSNumber numberWithLong:i] forKey:@"a"]; checksum += [model a]);
  END;
}

WORKLOAD(value_for_key_path) {
  BEGIN;
  [[[model next] next] setA:1000];
  POOLED(checksum += [[model valueForKeyPath:@"next.next.a"] longValue] - 999);
  END;
}

WORKLOAD(sum_operator) {
  BEGIN;
  [model setItems:[NSMutableArray array]];
  for (long count = 1; count <= size; count++) {
    [[model items] addObject:chain(1)];
    [[[model items] lastObject] setA:count];
  }
  POOLED(checksum += [[[model items] valueForKeyPath:@"@sum.a"] longValue]);
  END;
}
