"""What the tests and benchmarks share. Most tests reach it through conftest.py's fixtures."""
