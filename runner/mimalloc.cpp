// Gives the command mimalloc's `new` and `delete`. With glibc's, a small case takes a tenth longer.

#include <mimalloc-new-delete.h>
