// The graphs of Workloads/Graphs.swift, made of QProperty bindings.

#include <QProperty>
#include <deque>
#include <vector>

#include "peer.h"

namespace {

using Cell = QProperty<long>;

class Graph {
  std::deque<Cell> cells;
  std::vector<QPropertyNotifier> notifiers;

 public:
  Cell *source() { return &cells.emplace_back(0); }

  template <typename Formula>
  Cell *cell(Formula formula) {
    Cell *made = source();
    made->setBinding(formula);
    return made;
  }

  // Adds the difference to the checksum, so it does not matter how often Qt notifies for one write.
  void observe(Cell *cell) {
    notifiers.push_back(cell->addNotifier([cell, old = cell->value()]() mutable {
      long value = cell->value();
      checksum += value - old;
      old = value;
    }));
  }

  // The last first, so that no binding is left with a dead input.
  ~Graph() {
    notifiers.clear();
    while (!cells.empty()) cells.pop_back();
  }
};

}  // namespace

WORKLOAD(chain) {
  Graph graph;
  Cell *head = graph.source(), *last = head;
  for (int count = 0; count < 50; count++) last = graph.cell([last] { return last->value() + 1; });
  graph.observe(last);
  TIMED(*head = i);
  return result;
}

WORKLOAD(broad) {
  Graph graph;
  Cell *head = graph.source();
  for (long offset = 0; offset < 50; offset++) {
    Cell *first = graph.cell([head, offset] { return head->value() + offset; });
    graph.observe(graph.cell([first] { return first->value() + 1; }));
  }
  TIMED(*head = i);
  return result;
}

WORKLOAD(diamond) {
  Graph graph;
  Cell *head = graph.source(), *sides[5];
  for (Cell *&side : sides) side = graph.cell([head] { return head->value() + 1; });
  graph.observe(graph.cell([&sides] {
    long sum = 0;
    for (Cell *side : sides) sum += side->value();
    return sum;
  }));
  TIMED(*head = i);
  return result;
}

WORKLOAD(avoidable) {
  Graph graph;
  Cell *head = graph.source();
  Cell *copy = graph.cell([head] { return head->value(); });
  Cell *last = graph.cell([copy] { return copy->value() < 0 ? 1L : 0L; });
  for (int count = 0; count < 3; count++) last = graph.cell([last] { return last->value() + 1; });
  graph.observe(last);
  TIMED(*head = i);
  return result;
}

WORKLOAD(grid) {
  Graph graph;
  std::vector<Cell *> layer;
  for (int column = 0; column < 100; column++) layer.push_back(graph.source());
  Cell *head = layer[0];
  for (int depth = 0; depth < 6; depth++) {
    std::vector<Cell *> inputs = layer;
    for (int column = 0; column < 100; column++) {
      Cell *a = inputs[column], *b = inputs[(column + 1) % 100];
      Cell *c = inputs[(column + 2) % 100], *d = inputs[(column + 3) % 100];
      layer[column] = graph.cell([a, b, c, d] { return a->value() + b->value() + c->value() + d->value(); });
    }
  }
  for (Cell *cell : layer) graph.observe(cell);
  TIMED(*head = i);
  return result;
}

WORKLOAD(ladder) {
  Graph graph;
  Cell *head = graph.source(), *last = head;
  for (int count = 0; count < 20; count++) {
    Cell *left = graph.cell([last] { return last->value() + 1; });
    Cell *right = graph.cell([last] { return last->value() - 1; });
    last = graph.cell([left, right] { return left->value() + right->value(); });
  }
  graph.observe(last);
  TIMED(*head = i);
  return result;
}
