"""Job targets that the tests run in worker processes."""

import os
import signal
import time


def count_steps(context, step_count):
    """Resume from the last completed step, and block halfway until the file `unblock` exists."""
    first_step = len(list(context.directory.glob("*.completed")))
    for step in range(first_step, step_count):
        while step == step_count // 2 and not (context.directory / "unblock").exists():
            context.report_progress(step, step_count, "Waiting")
            time.sleep(0.02)
        context.report_progress(step, step_count, "Counting")
        context.record_metrics({"step": step})
        (context.directory / f"{step}.completed").touch()
    return {"first_step": first_step}


def inject_failure(context, failure):
    if failure == "memory":
        bytearray(1 << 60)
    if failure == "cuda":
        raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB.\nMore advice.")
    if failure == "bug":
        return {}["missing"]
    return os.kill(os.getpid(), getattr(signal, failure))
