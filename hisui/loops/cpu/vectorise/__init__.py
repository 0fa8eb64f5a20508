"""The pass that carries out each VectorSchedule. `rows.vectorise_loops` is its entry."""
