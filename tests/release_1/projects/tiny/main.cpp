#include "adapter.hpp"
#include "adapters/serve.hpp"

int main(int argc, char** argv) { return tensorcheck::serve(make_adapter, argc, argv); }
