"""The benchmarks behind `headrace bench`. Nothing here is public."""
