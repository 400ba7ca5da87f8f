#include "common/graph.hpp"
#include "info/command.hpp"

#include <memory>

int main(int argc, char** argv) {
  return info::run(argc, argv, [](halolink::Stream stream, const info::Work& work) -> info::Work {
    const auto graph = std::make_shared<app::Graph>(stream);
    graph->capture(work);
    return [graph] { graph->launch(); };
  });
}
