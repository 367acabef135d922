/* Alone in its file, so that a program with its own main() can link the rest. */
#include "tests/support/test.h"

int main(int argc, char **argv) {
  return test_main(argc, argv);
}
