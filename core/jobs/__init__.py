"""Run long work in background processes."""

from posterior_pole.jobs.job import STATE, Job, JobProcess, State

__all__ = ["STATE", "Job", "JobProcess", "State"]
