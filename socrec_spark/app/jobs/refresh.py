from contextlib import closing, suppress
from dataclasses import asdict

from socrec_spark.app import modelling
from socrec_spark.app.job import Job, session_for
from socrec_spark.data.cleaning import as_text
from socrec_spark.data.matching import ids_in
from socrec_spark.errors import InputError, NotFiniteError, SettingsError
from socrec_spark.job_settings.refresh import RefreshJob
from socrec_spark.recorder import Recorder, log
from socrec_spark.refresh.continuity import Continuity
from socrec_spark.refresh.fitting import Fitting
from socrec_spark.refresh.gate import Gate, input_sizes, list_sizes, refusal
from socrec_spark.reports.page import PAGE
from socrec_spark.reports.refresh import lines_of, refresh_page
from socrec_spark.reports.summary import summary_of
from socrec_spark.runtime.filters import FILTER_TABLES, FILTERS
from socrec_spark.runtime.saved import MODEL, Saved
from socrec_spark.secrets import public_address, redact
from socrec_spark.spark import training
from socrec_spark.spark.answers import ListRequest
from socrec_spark.spark.serving import Serving
from socrec_spark.storage.attempts import Attempt, unique_name
from socrec_spark.storage.catalog import check_lasting_table
from socrec_spark.storage.manifest import Run
from socrec_spark.storage.output import write_table
from socrec_spark.storage.paths import Location
from socrec_spark.storage.runs import RunStore

_OUTCOMES = {
    "published": "Published run {run} in {output}",
    "unchanged": "Run {run} is already current in {output}",
    "superseded": "Run {run} is whole, but superseded: {current} stays current in {output}",
}


def run(settings: RefreshJob) -> str:
    recorder = Recorder()
    with recorder.phase("start"):
        spark = session_for("refresh", settings)
    store = RunStore(Location(spark, settings.output))
    _refuse_output_inside_an_input(store.root, settings)
    closing_lines = []

    def after_publishing() -> None:
        if settings.table:
            store.publish_table(settings.table)
            closing_lines.append(f"The table {settings.table} shows the current run")
        if pruned := store.prune(settings.keep):
            closing_lines.append(f"Pruned {', '.join(pruned)}")

    job = None
    with store.attempt(settings.run_id, after_publishing) as attempt:
        if settings.table:
            check_lasting_table(spark, settings.table)
        if attempt.run is None:
            job = Job("refresh", settings, attempt.folder, recorder)
            try:
                _build(job, settings, store, attempt)
            except NotFiniteError as error:
                raise refusal([str(error)], "--force does not override this.") from None
            _report(job, store, attempt)
        log.info("publish", extra={"phase": "publish"})
    current = store.current()
    outcome = _OUTCOMES[attempt.outcome].format(
        run=attempt.run_id, current=current and current.id, output=public_address(settings.output)
    )
    ending = str(redact("\n".join([outcome, *closing_lines])))
    return (
        summary_of(recorder.report, "\n".join(lines_of(attempt.facts)), ending) if job else ending
    )


def _refuse_output_inside_an_input(output: Location, settings: RefreshJob) -> None:
    for path in settings.input_paths:
        # What is no path is the reader's to judge, within an attempt that records it.
        with suppress(InputError):
            if Location(output.spark, path).contains(output):
                raise SettingsError(f"--output lies inside the input {path}: name another")


def _build(job: Job, settings: RefreshJob, store: RunStore, attempt: Attempt) -> None:
    """Write the run's tables, checking each thing as soon as it is known."""
    # A damaged run gives no factors to start from, but its figures still hold.
    current = store.current()
    gate = Gate(settings, current.facts if current else {}, attempt.facts)
    model = settings.parameters.changed(**job.engine)
    events = job.read("interactions")
    network, id_types = training.assemble(events, job.read_social(), [model], job.recorder)
    with closing(network.plan):
        gate.check_inputs(input_sizes(network))
        if settings.gate:
            with job.recorder.phase("check"):
                _check_ids(gate, Continuity(events, network, settings), current, attempt)
        fitting = Fitting(network, model, attempt.parent, "max_iter" in settings.model_fields_set)
        refit = fitting.published(settings.cold_every)
        attempt.facts |= {
            "model": model.model,
            "parent": attempt.parent and attempt.parent.id,
            "why_cold": refit.why_cold,
            "lineage": asdict(refit.lineage),
        }
        if settings.gate:
            gate.check_quality(fitting.validate(refit, job.folder))
        trained = training.reported(training.Trained(refit.fitted, id_types))
        # Before the lists, so that what only saving needs never adds to their memory.
        modelling.save(job, trained)
        serving = Serving(job.spark, trained)
        modelling.recommend(job, settings, serving)
        with job.recorder.phase("check"):
            # As written, which is what will be served.
            lists = job.spark.read.parquet((job.folder / "recommendations").escaped)
            gate.check_lists(list_sizes(lists), settings.top)
        modelling.explain(job, settings, serving, lists)
        _write_popular(job, settings, serving)
        _keep_filters(job)


def _check_ids(
    gate: Gate, tonight: Continuity, current: Run[Location] | None, attempt: Attempt
) -> None:
    attempt.facts["latest_time"] = tonight.latest_time
    if current is None:
        return
    if current.damaged_files(f"{MODEL}/"):
        log.warning("the current run's model has lost a file: ids were not compared with it")
        return
    saved = Saved.read(current.location / MODEL)
    gate.check_overlaps(tonight.overlaps(saved, current.facts.get("latest_time")))


def _write_popular(job: Job, settings: RefreshJob, serving: Serving) -> None:
    stranger = job.spark.range(1).selectExpr(f"'{unique_name()}' id")
    allowed, denied = (
        rows and ids_in(rows, "item")
        for rows in map(job.read_if_given, ("allow_items", "deny_items"))
    )
    lists = serving.lists(ListRequest(settings.top, stranger, allowed=allowed, denied=denied))
    job.write("popular", lists.select("item", "score", "rank"))


def _keep_filters(job: Job) -> None:
    """So that online lists from this run hold nothing that its batch lists could not."""
    for name in FILTER_TABLES:
        if rows := job.read_if_given(name):
            ids = rows.select([as_text(rows, column).alias(column) for column in rows.columns])
            with job.recorder.phase("write"):
                write_table(ids, job.folder / FILTERS / name)


def _report(job: Job, store: RunStore, attempt: Attempt) -> None:
    recorder, facts = job.recorder, attempt.facts
    facts["seconds"] = round(sum(recorder.report["seconds"].values()), 3)
    recorder.note("refresh", run_id=attempt.run_id, **facts)
    if facts["quality"]:
        recorder.note("metrics", validation=facts["quality"])
    earlier = {run.id: run.facts for run in store.runs() if run.id != attempt.run_id}
    with recorder.phase("report"):
        page = refresh_page(recorder.report, earlier | {attempt.run_id: facts})
        job.write_text(PAGE, page.to_html())
    job.finish()
