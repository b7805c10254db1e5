#include <tensorcheck/serve.hpp>

#include "adapter.hpp"

int main(int argc, char** argv) { return tensorcheck::serve(make_adapter, argc, argv); }
