from posterior_pole.clinic.supervisor import Supervisor as GradingSupervisor

__all__ = ["GradingSupervisor"]
