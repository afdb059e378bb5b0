#include "pollen/examples/common/server_main.h"
#include "pollen/examples/kv/server.h"

int main(int argc, char** argv) {
  return examples::ServerMain(
      argc, argv, "A key-value server that speaks the Redis protocol.",
      kv::Serve);
}
