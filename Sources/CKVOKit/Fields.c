#include "CKVOKit.h"

// The Swift runtime exports these for its own reflection.
extern __attribute__((swiftcall)) intptr_t swift_reflectionMirror_recursiveCount(const void *type);
extern __attribute__((swiftcall)) const void *swift_reflectionMirror_recursiveChildMetadata(
    const void *type, intptr_t index, kvo_field_name *name);
extern __attribute__((swiftcall)) intptr_t swift_reflectionMirror_recursiveChildOffset(const void *type, intptr_t index);

intptr_t kvo_field_count(const void *type) { return swift_reflectionMirror_recursiveCount(type); }

const void *kvo_field_type(const void *type, intptr_t index, kvo_field_name *name) {
  return swift_reflectionMirror_recursiveChildMetadata(type, index, name);
}

intptr_t kvo_field_offset(const void *type, intptr_t index) {
  return swift_reflectionMirror_recursiveChildOffset(type, index);
}
