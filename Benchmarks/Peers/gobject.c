// GObject as its own libraries use it: a typed setter that calls g_object_notify_by_pspec.

#include <gio/gio.h>

#include "peer.h"

G_DECLARE_FINAL_TYPE(Model, model, BENCH, MODEL, GObject)

struct _Model {
  GObject parent;
  long a, b, c, d;
};

G_DEFINE_TYPE(Model, model, G_TYPE_OBJECT)

enum { PROPERTY_A = 1, PROPERTY_B, PROPERTY_SUM, PROPERTY_COUNT };
static GParamSpec *properties[PROPERTY_COUNT];
static guint posted_signal;

static __attribute__((noipa)) long model_get_a(Model *self) { return self->a; }
static __attribute__((noipa)) long model_get_sum(Model *self) { return self->a + self->b; }

static __attribute__((noipa)) void model_set_a(Model *self, long value) {
  self->a = value;
  g_object_notify_by_pspec(G_OBJECT(self), properties[PROPERTY_A]);
}

static __attribute__((noipa)) void model_set_b(Model *self, long value) {
  self->b = value;
  g_object_notify_by_pspec(G_OBJECT(self), properties[PROPERTY_B]);
  g_object_notify_by_pspec(G_OBJECT(self), properties[PROPERTY_SUM]);
}

static void model_get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  Model *self = BENCH_MODEL(object);
  g_value_set_long(value, id == PROPERTY_A ? self->a : id == PROPERTY_B ? self->b : model_get_sum(self));
}

static void model_init(Model *self) {}

static void model_class_init(ModelClass *class) {
  const char *names[] = {NULL, "a", "b", "sum"};
  for (int id = PROPERTY_A; id < PROPERTY_COUNT; id++) {
    properties[id] = g_param_spec_long(names[id], NULL, NULL, 0, G_MAXLONG, 0, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS);
  }
  G_OBJECT_CLASS(class)->get_property = model_get_property;
  g_object_class_install_properties(G_OBJECT_CLASS(class), PROPERTY_COUNT, properties);
  posted_signal = g_signal_new("posted", model_get_type(), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1, G_TYPE_LONG);
}

static Model *model_new(void) { return g_object_new(model_get_type(), NULL); }

static void hear_a(Model *model, GParamSpec *spec, gpointer data) { checksum += model_get_a(model); }
static void hear_sum(Model *model, GParamSpec *spec, gpointer data) { checksum += model_get_sum(model); }
static void hear_post(Model *model, long value, gpointer data) { checksum += value; }
static void hear_items(GListModel *list, guint at, guint removed, guint added, gpointer data) { checksum += added; }

WORKLOAD(get) {
  g_autoptr(Model) model = model_new();
  model->a = 1;
  TIMED(checksum += model_get_a(model));
  return result;
}

WORKLOAD(set_unobserved) {
  g_autoptr(Model) model = model_new();
  TIMED(model_set_a(model, i));
  return result + model->a;
}

WORKLOAD(set_observed) {
  g_autoptr(Model) model = model_new();
  for (long count = 0; count < size; count++) g_signal_connect(model, "notify::a", G_CALLBACK(hear_a), NULL);
  TIMED(model_set_a(model, i));
  return result;
}

WORKLOAD(dependent_key) {
  g_autoptr(Model) model = model_new();
  g_signal_connect(model, "notify::sum", G_CALLBACK(hear_sum), NULL);
  TIMED(model_set_b(model, i));
  return result;
}

WORKLOAD(append) {
  g_autoptr(GListStore) list = g_list_store_new(model_get_type());
  g_autoptr(Model) item = model_new();
  for (long count = 0; count < size; count++) g_list_store_append(list, item);
  g_signal_connect(list, "items-changed", G_CALLBACK(hear_items), NULL);
  TIMED(g_list_store_append(list, item));
  return result;
}

WORKLOAD(subscribe_and_cancel) {
  g_autoptr(Model) model = model_new();
  TIMED(gulong handler = g_signal_connect(model, "notify::a", G_CALLBACK(hear_a), NULL); checksum += handler != 0;
        g_signal_handler_disconnect(model, handler));
  return result;
}

WORKLOAD(create_and_destroy) {
  TIMED(Model *model = model_new(); checksum += model_get_a(model) + 1; g_object_unref(model));
  return result;
}

WORKLOAD(post) {
  g_autoptr(Model) model = model_new();
  g_signal_connect(model, "posted", G_CALLBACK(hear_post), NULL);
  TIMED(g_signal_emit(model, posted_signal, 0, i));
  return result;
}
