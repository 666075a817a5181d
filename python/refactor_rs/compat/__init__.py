"""Other libraries' signatures over our kernels. docs/drop-in.md lists the differences."""
