from pathlib import Path

import pytest

from socrec_spark.app.options import from_toml
from socrec_spark.job_settings.jobs import RecommendJob, TrainJob
from socrec_spark.job_settings.refresh import RefreshJob

JOBS = Path(__file__).parents[2] / "conf" / "jobs"

pytestmark = pytest.mark.parametrize("name", ["epinions", "lastfm", "filmtrust", "douban"])


def settings_of(name, job):
    return job.parse(from_toml((JOBS / f"{name}.toml").read_text(), name) | {"output": "out"})


def test_a_job_file_suits_the_jobs_that_train(name):
    for job in (RecommendJob, RefreshJob, TrainJob):
        assert len(settings_of(name, job).input_paths) == 2


def test_a_job_file_names_the_published_files(name, real_data):
    assert all((real_data / path).is_file() for path in settings_of(name, RefreshJob).input_paths)
