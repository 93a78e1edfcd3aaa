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

// Part of Swift's stable ABI. Without the flag for tracking, the access ends at once.
extern void swift_beginAccess(void *address, void *scratch, uintptr_t flags, void *caller);

void kvo_check_exclusivity(void *field) {
  enum { modifying = 1 };
  void *scratch[3];
  swift_beginAccess(field, scratch, modifying, 0);
}

// RuntimeLayout.swift describes this layout, and Field.swift tries this function before relying on it.
void *kvo_stored_property(void *object, const void *key_path) {
  const uint32_t size = *(const uint32_t *)((const void *const *)key_path + 3) & 0x1FFFFFFF;
  const uint32_t component = *(const uint32_t *)((const void *const *)key_path + 4);
  enum { stored_in_class = 3, largest_offset = 0x7FFFFC };
  const uint32_t offset = component & 0x7FFFFF;
  if (size != sizeof component || (component >> 24 & 0x7F) != stored_in_class || offset > largest_offset) return 0;
  kvo_check_exclusivity((char *)object + offset);
  return (char *)object + offset;
}
