"""Run SQL steps and parallel tasks."""
