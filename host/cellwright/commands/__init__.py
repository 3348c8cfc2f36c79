"""One file for each command. It holds the public function, which the program in `cli` is a thin layer over."""
