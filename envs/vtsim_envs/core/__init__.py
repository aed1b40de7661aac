"""What the tasks share: `Task`, `Env`, and the observations."""
