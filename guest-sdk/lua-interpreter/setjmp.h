// Lua includes this header, which WASI's C library lacks. `unwind.c` does its work.
