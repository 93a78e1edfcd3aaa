#include "CKVOKit.h"

#include <string.h>
#if __has_feature(ptrauth_calls)
#include <ptrauth.h>
#define WITHOUT_SIGNATURE(pointer) ptrauth_strip(pointer, ptrauth_key_process_independent_data)
#else
#define WITHOUT_SIGNATURE(pointer) (pointer)
#endif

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

// The layouts below are part of Swift's stable ABI.
typedef struct {
  uint32_t flags;
  int32_t parent, name, accessor, fields;
  union {
    struct {
      uint32_t superclass, negative_size, positive_size, member_count, field_count;
    } of_class;
    struct {
      uint32_t payload_count;  // In the lower three bytes.
      uint32_t plain_case_count;
    };
  };
} type_descriptor;

typedef struct {
  uint32_t header[4];
  struct {
    uint32_t flags;
    int32_t type_name, name;
  } records[];
} field_descriptor;

typedef struct {
  const void *before_copying[2];
  __attribute__((swiftcall)) void *(*initialize_with_copy)(void *target, const void *source, const void *type);
  __attribute__((swiftcall)) void *(*assign_with_copy)(void *target, const void *source, const void *type);
  const void *after_copying[4];
  size_t size, stride;
  uint32_t flags, extra_inhabitants;
  // Only an enum has these.
  __attribute__((swiftcall)) unsigned (*get_tag)(const void *value, const void *type);
  __attribute__((swiftcall)) void (*strip_tag)(void *value, const void *type);
  __attribute__((swiftcall)) void (*inject_tag)(void *value, unsigned tag, const void *type);
} value_witnesses;

typedef struct {
  void *object, *contents;
} box;

extern __attribute__((swiftcall)) box swift_allocBox(const void *type);
extern void swift_release(void *object);

extern __attribute__((swiftcall)) const type_descriptor *swift_getTypeContextDescriptor(const void *type);
extern __attribute__((swiftcall)) const void *swift_getTypeByMangledNameInContext(
    const uint8_t *name, size_t length, const type_descriptor *context, const void *const *generic_arguments);

static const type_descriptor *descriptor_of(const void *type) {
  return WITHOUT_SIGNATURE(swift_getTypeContextDescriptor(type));
}

static const void *follow(const int32_t *relative) { return *relative ? (const char *)relative + *relative : 0; }

bool kvo_hides_fields(const void *class_type) {
  // A class that was written in Objective-C has no descriptor.
  const type_descriptor *descriptor = descriptor_of(class_type);
  return descriptor && !descriptor->fields && descriptor->of_class.field_count > 0;
}

intptr_t kvo_payload_count(const void *enum_type) {
  const type_descriptor *descriptor = descriptor_of(enum_type);
  return descriptor->fields ? (intptr_t)(descriptor->payload_count & 0xFFFFFF) : -1;
}

intptr_t kvo_plain_case_count(const void *enum_type) { return descriptor_of(enum_type)->plain_case_count; }

const void *kvo_payload_type(const void *enum_type, intptr_t index) {
  const field_descriptor *cases = follow(&descriptor_of(enum_type)->fields);
  const uint8_t *name = follow(&cases->records[index].type_name);
  if (!name) return 0;
  // A byte below 0x20 starts a reference, which may have zeros in it.
  size_t length = 0;
  while (name[length]) length += name[length] < 0x18 ? 1 + sizeof(int32_t) : name[length] < 0x20 ? 1 + sizeof(void *) : 1;
  return swift_getTypeByMangledNameInContext(
      name, length, swift_getTypeContextDescriptor(enum_type), (const void *const *)enum_type + 2);
}

static const value_witnesses *witnesses_of(const void *type) {
  return WITHOUT_SIGNATURE(((const value_witnesses *const *)type)[-1]);
}

intptr_t kvo_payload_index(const void *enum_type, const void *value) {
#if __has_feature(ptrauth_calls)
  // The witnesses are signed in a way of their own.
  return -1;
#else
  const intptr_t tag = witnesses_of(enum_type)->get_tag(value, enum_type);
  return tag < kvo_payload_count(enum_type) ? tag : -1;
#endif
}

void kvo_replace_payload(const void *enum_type, void *value, const void *payload) {
  enum { indirect = 1 };
  const intptr_t tag = kvo_payload_index(enum_type, value);
  const void *type = kvo_payload_type(enum_type, tag);
  const field_descriptor *cases = follow(&descriptor_of(enum_type)->fields);
  witnesses_of(enum_type)->strip_tag(value, enum_type);
  if (cases->records[tag].flags & indirect) {
    // Copies of the value share the old box.
    const box fresh = swift_allocBox(type);
    witnesses_of(type)->initialize_with_copy(fresh.contents, payload, type);
    swift_release(*(void **)value);
    *(void **)value = fresh.object;
  } else {
    witnesses_of(type)->assign_with_copy(value, payload, type);
  }
  witnesses_of(enum_type)->inject_tag(value, (unsigned)tag, enum_type);
}

bool kvo_is_copyable(const void *type) {
  enum { not_copyable = 0x800000 };
  return !(witnesses_of(type)->flags & not_copyable);
}

enum { block = 256, word = 8 };

intptr_t kvo_same_bytes_after(const void *start, const void *other_start, intptr_t limit) {
  const char *one = start, *other = other_start;
  intptr_t same = one == other ? limit : 0;
  while (limit - same >= block && !memcmp(one + same, other + same, block)) same += block;
  while (limit - same >= word && !memcmp(one + same, other + same, word)) same += word;
  while (same < limit && one[same] == other[same]) same++;
  return same;
}

intptr_t kvo_same_bytes_before(const void *end, const void *other_end, intptr_t limit) {
  const char *one = end, *other = other_end;
  intptr_t same = one == other ? limit : 0;
  while (limit - same >= block && !memcmp(one - same - block, other - same - block, block)) same += block;
  while (limit - same >= word && !memcmp(one - same - word, other - same - word, word)) same += word;
  while (same < limit && one[-same - 1] == other[-same - 1]) same++;
  return same;
}

// Part of Swift's stable ABI. Without the flag for tracking, the access ends at once.
extern void swift_beginAccess(void *address, void *scratch, uintptr_t flags, void *caller);
extern void swift_endAccess(void *scratch);

enum { access_modifies = 1, access_lasts = 0x20 };

void kvo_check_exclusivity(void *field) {
  kvo_access access;
  swift_beginAccess(field, &access, access_modifies, 0);
}

void kvo_begin_access(void *field, kvo_access *access) { swift_beginAccess(field, access, access_modifies | access_lasts, 0); }
void kvo_end_access(kvo_access *access) { swift_endAccess(access); }

// RuntimeLayout.swift describes this layout, and Field.swift tries this function before relying on it.
void *kvo_stored_property(void *object, const void *key_path) {
  const uint32_t size = *(const uint32_t *)((const void *const *)key_path + 3) & 0x1FFFFFFF;
  const uint32_t component = *(const uint32_t *)((const void *const *)key_path + 4);
  enum { stored_in_class = 3, largest_offset = 0x7FFFFC };
  const uint32_t offset = component & 0x7FFFFF;
  if (size != sizeof component || (component >> 24 & 0x7F) != stored_in_class || offset > largest_offset) return 0;
  return (char *)object + offset;
}
