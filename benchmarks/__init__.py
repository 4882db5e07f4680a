"""Each feature beside its peers. Run `make benchmarks`, or `python -m benchmarks NAME ...`."""
