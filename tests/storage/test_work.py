import os

from socrec_spark.storage.paths import Location
from socrec_spark.storage.work import own_folder


def test_another_hosts_folder_is_cleared_only_after_a_long_silence(spark, tmp_path):
    silent, live = (tmp_path / f"socrec-work-{digit * 32}" for digit in "01")
    foreign = tmp_path / "socrec-work-notes"
    for folder in (silent, live, foreign):
        folder.mkdir()
        for name in ("alive", "lock-another.host"):
            (folder / name).touch()
            if folder != live:
                os.utime(folder / name, (0, 0))
    own = own_folder(Location(spark, tmp_path))
    assert set(tmp_path.iterdir()) == {own.local_path, live, foreign}
    assert own_folder(Location(spark, tmp_path)) == own
