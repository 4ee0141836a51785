#include "cluster/commands/clients.hpp"
#include "cluster/commands/console.hpp"

int main(int argc, char** argv) {
  using namespace weft::management;
  return status_of(
      std::visit([](const auto& arguments) { return run(arguments); }, parse_client_arguments(argc, argv)));
}
