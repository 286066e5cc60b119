from dataclasses import asdict

from socrec_spark.algebra.arrays.tables import arrays_of
from socrec_spark.app.job import Job, running
from socrec_spark.job_settings.reproduce import DATA_SETS, ReproduceJob
from socrec_spark.recorder import log
from socrec_spark.reports.page import Page, Section
from socrec_spark.reproduction.bench import Bench
from socrec_spark.reproduction.eisr import report as eisr
from socrec_spark.reproduction.findings import Findings, claims_table, tally
from socrec_spark.reproduction.loading import load, require_files
from socrec_spark.reproduction.smd import report as smd
from socrec_spark.storage.journal import Journal

_PAGE, _PLOTS = "report.html", "plots"
_PAPERS = {"eisr": eisr, "smd": smd}
_QUICK = "A quick run on one split: it shows that everything works, and is not the reproduction."


def run(settings: ReproduceJob) -> str:
    with running("reproduce", settings, _PAGE, _PLOTS) as job:
        require_files(job.spark, settings)
        journal = Journal.of(job.folder, settings)
        job.recorder.count("journal", units_resumed=journal.resumed)
        if journal.resumed:
            log.info("resuming: %d units of work are done", journal.resumed)
        found = {name: _reproduce(job, settings, journal, name) for name in settings.datasets}
        with job.recorder.phase("write"):
            _write(job, settings, found)
    outcomes = (f"{of.headline.to_text()}\n{tally(of.claims)}" for of in found.values())
    return job.summary(*outcomes, _QUICK if settings.quick else "")


def _reproduce(job: Job, settings: ReproduceJob, journal: Journal, name: str) -> Findings:
    network = load(job.spark, settings, name, job.recorder)
    bench = Bench(name, arrays_of(network.interactions).context.runner, journal, job.recorder)
    findings: Findings = _PAPERS[settings.paper].reproduce(bench, network, settings)
    job.recorder.note("metrics", **{name: asdict(findings.results)})
    job.recorder.note("claims", **{name: [asdict(claim) for claim in findings.claims]})
    return findings


def _write(job: Job, settings: ReproduceJob, found: dict[str, Findings]) -> None:
    paper = _PAPERS[settings.paper]
    sections = [Section("Method", paper.METHOD)]
    for name, findings in found.items():
        verdicts = tally(findings.claims), claims_table(findings.claims)
        sections += [Section(f"{DATA_SETS[name].title}: claims", verdicts), *findings.sections]
        for figure, plot in findings.plots.items():
            (job.folder / _PLOTS / f"{name}-{figure}.svg").write_text(plot.render().decode())
    job.written.append(f"{_PLOTS}/")
    subtitle = _QUICK if settings.quick else "The paper's experiments, run again."
    job.write_text(_PAGE, Page(paper.TITLE, sections, subtitle).to_html())
