"""Real programs that tests run on loopback, with no cluster."""
