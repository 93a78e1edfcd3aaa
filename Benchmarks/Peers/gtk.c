// GTK 4's list models: a store under a filter under a sorter. They do not watch their items, so whoever changes one tells
// the store. The rows and the writes are those of LiveCollections.swift.

#include <gtk/gtk.h>

#include "peer.h"

G_DECLARE_FINAL_TYPE(Row, row, BENCH, ROW, GObject)

struct _Row {
  GObject parent;
  long key;
  gboolean is_open;
};

G_DEFINE_TYPE(Row, row, G_TYPE_OBJECT)

static void row_init(Row *self) {}
static void row_class_init(RowClass *class) {}

static const long key_range = 1L << 30;
static GListStore *store;
static Row **rows;
static long writes;

static long scramble(long number) {
  unsigned long mixed = number * 0x9E3779B97F4A7C15UL;
  return ((mixed ^ mixed >> 31) * 0xBF58476D1CE4E5B9UL) >> 34;
}

static gboolean is_open(gpointer row, gpointer unused) { return BENCH_ROW(row)->is_open; }
static long key_of(Row *row) { return row->key; }
static void count_change(GListModel *model, guint position, guint removed, guint added) { checksum++; }

// The samples share the models, which are left for the process's end.
static void build(long size) {
  store = g_list_store_new(row_get_type());
  rows = g_new(Row *, size);
  for (long index = 0; index < size; index++) {
    rows[index] = g_object_new(row_get_type(), NULL);
    rows[index]->key = scramble(index);
    rows[index]->is_open = index % 2 == 0;
  }
  g_list_store_splice(store, 0, 0, (gpointer *)rows, size);

  GtkFilter *filter = GTK_FILTER(gtk_custom_filter_new(is_open, NULL, NULL));
  // A numeric sorter keeps each item's key, which a custom one does not.
  GtkExpression *key = gtk_cclosure_expression_new(G_TYPE_LONG, NULL, 0, NULL, G_CALLBACK(key_of), NULL, NULL);
  GtkFilterListModel *filtered = gtk_filter_list_model_new(G_LIST_MODEL(store), filter);
  GtkSortListModel *sorted = gtk_sort_list_model_new(G_LIST_MODEL(filtered), GTK_SORTER(gtk_numeric_sorter_new(key)));
  g_signal_connect(sorted, "items-changed", G_CALLBACK(count_change), NULL);
}

static void move_a_row(long size) {
  writes++;
  long index = scramble(writes) % (size / 2) * 2;
  rows[index]->key = (rows[index]->key + key_range / 8 + scramble(-writes) * 3 / 4) % key_range;
  g_list_model_items_changed(G_LIST_MODEL(store), index, 1, 1);
}

WORKLOAD(write_under_arrangement) {
  if (!store) build(size);
  TIMED(move_a_row(size));
  return result;
}
