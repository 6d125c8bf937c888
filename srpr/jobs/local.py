"""Local workers: one fresh process for each job, on a core of its own."""

from collections.abc import Sequence

from srpr.jobs.plan import Job
from srpr.workers import Worker, start_worker, stop_worker


class LocalWorkers:
    """Starts jobs in the order given, as their dependencies succeed and cores fall free."""

    def __init__(self, jobs: Sequence[Job], workers: int) -> None:
        self.waiting = list(jobs)
        self.free = list(range(workers))
        self.running: dict[Job, tuple[Worker, int]] = {}
        self.workers = workers

    def poll(self, succeeded: set[str], failed: set[str]) -> list[Job]:
        """Start what can start, and return the jobs that have ended or never will start."""
        ended = [job for job, (process, _) in self.running.items() if process.poll() is not None]
        for job in ended:
            process, worker = self.running.pop(job)
            stop_worker(process)
            self.free.append(worker)
        if ended:
            return ended
        for job in list(self.waiting):
            if failed.intersection(job.after):
                ended.append(job)
                self.waiting.remove(job)
            elif self.free and succeeded.issuperset(job.after):
                self._start(job, self.free.pop())
                self.waiting.remove(job)
        return ended

    def _start(self, job: Job, worker: int) -> None:
        arguments = (job.notebook, job.name, job.profile, job.seed, job.out, job.shipped)
        log = job.out / "logs" / f"{job.name}.log"
        self.running[job] = start_worker("srpr.jobs.execute", arguments, log, worker, self.workers, {}), worker

    def stop(self) -> None:
        """Kill every worker and its kernel. Their runs carry on from the last checkpoint."""
        for process, _ in self.running.values():
            stop_worker(process)
