"""The live view of background jobs that the tabs share. It reads all job state from disk."""

import json
from collections.abc import Callable
from functools import partial

import gradio as gr
from gradio.blocks import Block
from gradio.events import Dependency
from markupsafe import Markup

from artsim.jobs.job import Job, JobStatus, list_jobs
from artsim.jobs.launch import resume_job
from artsim.runtime.formatting import escape_surrogates
from artsim.ui.components import create_panel
from artsim.ui.context import TabContext
from artsim.ui.html import (
    join_markup,
    render_details,
    render_lead,
    render_note,
    render_table,
    render_tag,
)
from artsim.ui.listeners import UNQUEUED, Inputs, Listener, Update

_MAX_SKIPPED_ROWS = 500
_MAX_EXPANDED_ROWS = 5  # a longer table of skipped files starts collapsed


class JobPanel:
    """Lists the jobs of one `kind`, and shows the status and log of the selected one.

    `selector` holds the selected job's id. `inactive_ids` fires `change` whenever a job ends.
    `render_job_details` adds HTML below the status. If `delete_warning` is set, the user must
    confirm it before `delete_job` is called.
    """

    def __init__(
        self,
        context: TabContext,
        kind: str,
        render_job_details: Callable[[Job, JobStatus], str | None] | None = None,
        *,
        label: str = "Job",
        delete_job: Callable[[Job], None] = Job.delete,
        delete_warning: str = "",
    ) -> None:
        self._context, self._kind, self._render_job_details = context, kind, render_job_details
        with gr.Column(visible=False, elem_id=f"{kind}-jobs") as container:
            self.selector = gr.Dropdown(label=label, interactive=True, allow_custom_value=True)
            status = create_panel(elem_classes="job-status")
            with gr.Row():
                stop_button, resume_button, delete_button = (
                    gr.Button(name, size="md", scale=0, min_width=110, interactive=False)
                    for name in ("Stop", "Resume", "Remove")
                )
            details = create_panel()
            with gr.Accordion("Log", open=False):
                log = gr.Textbox(label="Log", show_label=False, max_lines=14, interactive=False)
        # Not a `gr.State`, which fires `change` only after a queued event.
        self.inactive_ids = gr.Textbox("", visible="hidden")
        self._sent_hashes = gr.State({})  # of the last value sent to each of `_outputs`
        timer = gr.Timer(1, active=False)
        self._outputs: dict[str, Block] = {
            "container": container,
            "selector": self.selector,
            "status": status,
            "details": details,
            "log": log,
            "stop": stop_button,
            "resume": resume_button,
            "delete": delete_button,
            "timer": timer,
            "inactive_ids": self.inactive_ids,
        }

        def delete_any_job(job: Job) -> None:
            (delete_job if job.target else Job.delete)(job)  # a corrupt spec has no arguments

        triggers = [context.page.load, context.tab.select, self.selector.input, timer.tick]
        self._bind_refresh(partial(gr.on, triggers))
        confirm_script = f"(id) => confirm({json.dumps(delete_warning)}) ? id : null"
        for button, action, script in (
            (stop_button, Job.stop, None),
            (resume_button, resume_job, None),
            (delete_button, delete_any_job, confirm_script if delete_warning else None),
        ):

            def apply_action(job_id: str | None, action: Callable[[Job], None] = action) -> None:
                if job_id:
                    action(Job(job_id))

            handler = context.catch_user_errors(apply_action)
            self._bind_refresh(button.click(handler, self.selector, js=script, **UNQUEUED).then)

    def bind_job_starter(
        self, listener: Listener, start_job: Callable[..., Job | None], inputs: Inputs = None
    ) -> Dependency:
        """When `listener` fires, call `start_job` and select the job that it returns."""

        def start_and_select_job(*args: object) -> Update:
            job = start_job(*args)
            return gr.update(value=job.id, choices=[(job.title, job.id)]) if job else gr.skip()

        started = self._context.bind_handler(listener, start_and_select_job, inputs, self.selector)
        return self.refresh_after(started)

    def refresh_after(self, event: Dependency) -> Dependency:
        """After `event`, clear `_sent_hashes` and send every output again."""
        return self._bind_refresh(event.then(dict, None, self._sent_hashes, **UNQUEUED).then)

    def _bind_refresh(self, listener: Listener) -> Dependency:
        handler = self._context.catch_user_errors(self._refresh_outputs)
        inputs = [self.selector, self._sent_hashes]
        outputs = [*self._outputs.values(), self._sent_hashes]
        return listener(handler, inputs, outputs, trigger_mode="always_last", **UNQUEUED)

    def _refresh_outputs(
        self, selected_id: str | None, sent_hashes: dict[str, int]
    ) -> list[object]:
        """Skip unchanged outputs, which preserves an open dropdown or a selection in the log."""
        jobs = list_jobs(self._kind)
        statuses = {job.id: job.status() for job in jobs}
        values: dict[str, object] = {
            "container": gr.update(visible=bool(jobs)),
            "timer": gr.update(active=any(status.active for status in statuses.values())),
            "inactive_ids": " ".join(job.id for job in jobs if not statuses[job.id].active),
        }
        if jobs:
            job = next((job for job in jobs if job.id == selected_id), jobs[0])
            status = statuses[job.id]
            choices = [(_format_label(j, statuses[j.id]), j.id) for j in jobs]
            render = self._render_job_details if job.target else None
            details = render(job, status) if render else None
            values |= {
                "selector": gr.update(choices=choices, value=job.id),
                "status": join_markup([_render_status(status), _render_problem(status)]),
                "details": details or "",
                "log": job.log(),
                "stop": gr.update(interactive=status.state == "running"),
                "resume": gr.update(interactive=status.state in ("stopped", "failed")),
                "delete": gr.update(interactive=not status.active),
            }
        hashes = {name: hash(repr(value)) for name, value in values.items()}
        changed = {name: values[name] for name in values if hashes[name] != sent_hashes.get(name)}
        return [*(changed.get(name, gr.skip()) for name in self._outputs), hashes]


def render_skipped_files(job: Job, status: JobStatus) -> Markup | None:
    """Render the "skipped" list of a finished job's result."""
    rows = [(row["file"], row["error"]) for row in status.result.get("skipped", [])]
    table = render_table(["Skipped", "Why"], rows[:_MAX_SKIPPED_ROWS])
    if len(rows) <= _MAX_EXPANDED_ROWS:
        return table if rows else None
    omitted_count = len(rows) - _MAX_SKIPPED_ROWS
    note = render_note(f"And {omitted_count:,} more, in {job.folder / 'outcome.json'}.")
    return render_details("What was skipped, and why", table, note if omitted_count > 0 else None)


def _format_label(job: Job, status: JobStatus) -> str:
    return f"{escape_surrogates(job.title)} ({status.state}{', damaged' if status.problem else ''})"


def _render_problem(status: JobStatus) -> Markup | None:
    return (
        render_note(status.problem, is_warning=True) if status.problem not in status.error else None
    )


def _render_status(status: JobStatus) -> Markup:
    if status.state == "failed":
        return render_note(f"Failed. {status.error}", is_warning=True)
    if status.state == "finished":
        return render_lead("Finished.")
    if not status.active:
        return render_lead("Stopped. Resume goes on from here.")
    message = "Stopping" if status.state == "stopping" else status.message
    counts = f"{status.done:,} of {status.total:,}" if status.total else ""
    value = status.done if status.total else None  # None makes the bar indeterminate
    bar = render_tag("progress", value=value, max=status.total or None, aria_label=message)
    line = ", ".join(filter(None, [counts, _format_time_left(status.seconds_left)]))
    note = render_note(line or "It goes on if you close this page.")
    return join_markup([render_lead(message), bar, note])


def _format_time_left(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 90:
        return f"about {seconds:.0f} s left"
    if seconds < 5400:
        return f"about {seconds / 60:.0f} min left"
    return f"about {seconds / 3600:.1f} h left"
